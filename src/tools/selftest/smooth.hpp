// One kernel, which the build compiles twice: each instance is in an object of its own.
#pragma once

#include "tools/selftest/arrays.hpp"

namespace cliffless::selftest {

inline Word smoothed(const Word* in, std::size_t i, std::size_t count) {
  return std::max(in[i], in[std::min(i + 1, count - 1)]) / 2 + in[i] / 4;
}

template <bool Optimized>
void smooth(sycl::queue& queue, const Word* in, Word* out, std::size_t count);

} // namespace cliffless::selftest
