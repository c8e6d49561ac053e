#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

#include <optional>

namespace cliffless::plugin {

/// Functions that each reach all the others, and themselves, by direct calls.
using CallCycle = llvm::SmallSetVector<llvm::Function*, 4>;

/// How many calls of a cycle's functions may be under way at once.
struct CallDepth {
  std::optional<unsigned> in_all; ///< Without it, the size of a frame decides.
  unsigned outside = 0;           ///< Of those, the ones that lead to the loop.
};

/// Adds a function that does what `root` does, and calls none of the cycle.
llvm::Function& build_call_loop(const CallCycle& cycle, llvm::Function& root, CallDepth depth);

} // namespace cliffless::plugin
