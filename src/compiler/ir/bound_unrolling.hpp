#pragma once

#include <llvm/IR/PassManager.h>

namespace cliffless {

/// Must come right before each run of LLVM's loop-unroll.
struct BoundUnrollingPass : llvm::PassInfoMixin<BoundUnrollingPass> {
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

} // namespace cliffless
