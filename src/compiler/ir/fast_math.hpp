#pragma once

#include <llvm/IR/Operator.h>

namespace cliffless {

/// Whether its bits may depend on what the optimizer makes of the code around it.
inline bool uses_fast_math(const llvm::Instruction& instruction) {
  const auto* operation = llvm::dyn_cast<llvm::FPMathOperator>(&instruction);
  return operation && (operation->hasAllowReassoc() || operation->hasAllowReciprocal() ||
                       operation->hasApproxFunc() || operation->hasNoSignedZeros());
}

} // namespace cliffless
