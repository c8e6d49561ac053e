#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// Runs the steps up to and including `last`, or all of them.
void run_pipeline(Kernel& kernel, std::string_view last = {});
/// Asks before each step, by its name, whether to go on.
void run_pipeline_while(Kernel& kernel, llvm::function_ref<bool(std::string_view next)> goes_on);

} // namespace cliffless
