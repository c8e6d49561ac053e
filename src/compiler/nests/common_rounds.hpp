#pragma once

#include "compiler/nests/dependence.hpp"
#include "compiler/nests/schedule.hpp"

#include <llvm/Analysis/LoopInfo.h>

namespace cliffless {

struct LoopAnalyses;

/// Whether the loop's length depends on the index, and split_off_common_rounds() can handle it.
bool has_common_rounds(llvm::Loop& loop, LoopAnalyses& analyses, const Dependence& dependence);

/// Prepares such loops for jam(), which must get the result.
llvm::SmallVector<JammedMinimum> split_off_common_rounds(LoopNest& nest, Dimension dimension);

} // namespace cliffless
