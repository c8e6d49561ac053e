#pragma once

#include "optimizer/kernel.hpp"

#include <span>

namespace cliffless {

struct Step {
  std::string_view name;
  void (*run)(Kernel&);
  /// Switching this pass off skips the step. Steps without one are needed for any code at all.
  std::optional<Pass> pass = std::nullopt;
};

std::span<const Step> pipeline();

/// Runs the steps up to and including `last`, or all of them.
void run_pipeline(Kernel& kernel, std::string_view last = {});

} // namespace cliffless
