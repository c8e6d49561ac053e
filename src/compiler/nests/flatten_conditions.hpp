#pragma once

#include "compiler/nests/dependence.hpp"
#include "compiler/nests/schedule.hpp"

namespace cliffless {

/// Whether the block is in a branch that depends on the index, and flatten_conditions() can handle
/// it.
bool can_flatten(llvm::BasicBlock& block, const Dependence& dependence);

/// Prepares such blocks in loops for jam(), which must get the result.
llvm::SmallVector<JammedMinimum> flatten_conditions(LoopNest& nest, Dimension dimension);

} // namespace cliffless
