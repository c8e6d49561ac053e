#pragma once

#include "optimizer/analysis/lane_shapes.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Module.h>

namespace cliffless {

/// LLVM's analysis of how values change from round to round of a loop, with all that it needs.
class Evolution {
public:
  Evolution(llvm::Function& function, LaneShapes& shapes)
      : library_model_(function.getParent()->getTargetTriple()), library_(library_model_),
        assumptions_(function),
        evolution_(function, library_, assumptions_, shapes.dominators, shapes.loops) {}

  llvm::ScalarEvolution& operator*() { return evolution_; }
  llvm::ScalarEvolution* operator->() { return &evolution_; }

private:
  llvm::TargetLibraryInfoImpl library_model_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::ScalarEvolution evolution_;
};

} // namespace cliffless
