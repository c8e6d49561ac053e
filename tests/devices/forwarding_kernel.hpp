#pragma once

#include "compiler/interface/launch_plan.hpp"

namespace cliffless::test {

/// What a call of `cliffless_run` is given.
struct Tiles {
  std::uint64_t first, end;
  void* local_memory;
  void* state;
};

/// The closure of a kernel that hands its work back to the test.
struct Forwarding {
  void (*run)(const void* context, Tiles tiles);
  const void* context;
  /// For reductions, whose state is a float sum.
  float* total = nullptr;
};

} // namespace cliffless::test
