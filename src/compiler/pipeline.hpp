#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// Runs the steps in order. Before each, `goes_on` is given its name, and may stop the pipeline.
void run_pipeline(Kernel& kernel,
                  llvm::function_ref<bool(std::string_view next)> goes_on = nullptr);

} // namespace cliffless
