#pragma once

#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// The module flag of a fused kernel, which holds the names of its parts.
inline constexpr llvm::StringRef fused_flag = "cliffless.fused";

/// A step of the pipeline. It needs the facts bound.
void forward_between_parts(Kernel& kernel);

} // namespace cliffless
