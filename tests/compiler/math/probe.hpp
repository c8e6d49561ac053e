#pragma once

#include "compiler/interface/target_description.hpp"

#include <cassert>
#include <span>
#include <string_view>

namespace cliffless {

/// Machine code for one math function, made by the stages of optimizer/math.hpp, for a target that
/// this machine can run.
class Probe {
public:
  enum class Source { library, inline_code };

  Probe(std::string_view name, bool single, unsigned lanes, const TargetDescription& target,
        Source source);

  /// The sizes are equal, and a multiple of the lanes. A function of one argument ignores `y`.
  template <typename T>
  void run(std::span<const T> x, std::span<const T> y, std::span<T> out) const {
    assert(out.size() % lanes_ == 0 && "only whole vectors are computed");
    for (std::size_t i = 0; i < out.size(); i += lanes_) code_(&x[i], &y[i], &out[i]);
  }

private:
  unsigned lanes_;
  void (*code_)(const void* x, const void* y, void* out);
};

} // namespace cliffless
