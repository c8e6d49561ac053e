// llvm.fmuladd, which may round once or twice. The plug-in uses this too.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace cliffless {

inline bool is_multiply_add(const llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  return match(&instruction, m_Intrinsic<llvm::Intrinsic::fmuladd>());
}

inline void separate_multiply_add(llvm::Instruction& multiply_add) {
  llvm::IRBuilder<> builder(&multiply_add);
  llvm::Value* product = builder.CreateFMul(multiply_add.getOperand(0), multiply_add.getOperand(1));
  multiply_add.replaceAllUsesWith(builder.CreateFAdd(product, multiply_add.getOperand(2)));
  multiply_add.eraseFromParent();
}

inline void separate_multiply_adds(llvm::Function& function) {
  for (llvm::Instruction& instruction : make_early_inc_range(instructions(function)))
    if (is_multiply_add(instruction)) separate_multiply_add(instruction);
}

} // namespace cliffless
