#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace cliffless {

/// ScalarEvolution outside a pass manager, with the analyses that it needs.
class Evolution {
public:
  Evolution(llvm::Function& function, llvm::DominatorTree& dominators, llvm::LoopInfo& loops)
      : library_model_(function.getParent()->getTargetTriple()), library_(library_model_),
        assumptions_(function), evolution_(function, library_, assumptions_, dominators, loops) {}

  llvm::ScalarEvolution& operator*() { return evolution_; }
  llvm::ScalarEvolution* operator->() { return &evolution_; }

private:
  llvm::TargetLibraryInfoImpl library_model_;
  llvm::TargetLibraryInfo library_;
  llvm::AssumptionCache assumptions_;
  llvm::ScalarEvolution evolution_;
};

} // namespace cliffless
