// Finds the dimensions that a kernel really has, whatever range it was launched over.
#pragma once

#include "compiler/nests/loop_nest.hpp"

namespace cliffless {

/// Shortens the dimensions at whose end work-items do nothing, and splits those that the body takes
/// apart with `/` and `%`. `may_be_row` has a say in each new extent of the fastest dimension.
/// Returns whether any was split.
bool recover_dimensions(LoopNest& nest, llvm::function_ref<bool(std::uint64_t)> may_be_row);

} // namespace cliffless
