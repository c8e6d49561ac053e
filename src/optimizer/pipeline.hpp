#pragma once

#include "optimizer/kernel.hpp"

namespace cliffless {

/// Runs the steps up to and including `last`, or all of them.
void run_pipeline(Kernel& kernel, std::string_view last = {});

} // namespace cliffless
