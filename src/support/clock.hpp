#pragma once

#include <chrono>
#include <cstdint>

namespace cliffless {

/// The present, in nanoseconds of std::chrono::steady_clock.
inline std::uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

} // namespace cliffless
