#pragma once

#include <llvm/IR/PassManager.h>

namespace cliffless {

/// Must come right before each run of LLVM's loop-unroll.
struct BoundUnrollingPass : llvm::PassInfoMixin<BoundUnrollingPass> {
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

/// Lets the next run of that pass judge the requests that earlier ones have withdrawn.
void renew_unrolling_requests(llvm::Function& function);

} // namespace cliffless
