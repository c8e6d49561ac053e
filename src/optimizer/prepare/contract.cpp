// Decides once which multiply-adds are fused, so that every variant of a kernel rounds alike.
//
//   t = a * b;  r = t - c     =>     r = fmuladd(a, b, -c)
//
// As in nvcc this works across statements. A product that is also needed by itself stays apart.
#include "optimizer/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

bool is_sum(const Value* value) {
  const auto* sum = dyn_cast<BinaryOperator>(value);
  return sum && (sum->getOpcode() == Instruction::FAdd || sum->getOpcode() == Instruction::FSub);
}

BinaryOperator* fusable_product(Value* value) {
  auto* product = dyn_cast<BinaryOperator>(value);
  const bool fusable =
      product && product->getOpcode() == Instruction::FMul && all_of(product->users(), is_sum);
  return fusable ? product : nullptr;
}

void fuse(Instruction& sum, unsigned side) {
  IRBuilder<> builder(&sum);
  builder.setFastMathFlags(sum.getFastMathFlags());
  auto* product = cast<BinaryOperator>(sum.getOperand(side));
  Value* factor = product->getOperand(0);
  Value* addend = sum.getOperand(1 - side);
  if (sum.getOpcode() == Instruction::FSub) {
    Value*& subtracted = side == 0 ? addend : factor;
    subtracted = builder.CreateFNeg(subtracted);
  }
  sum.replaceAllUsesWith(builder.CreateIntrinsic(Intrinsic::fmuladd, sum.getType(),
                                                 {factor, product->getOperand(1), addend}));
  sum.eraseFromParent();
}

void separate_multiply_adds(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call || call->getIntrinsicID() != Intrinsic::fmuladd) continue;
    IRBuilder<> builder(call);
    Value* product = builder.CreateFMul(call->getArgOperand(0), call->getArgOperand(1));
    call->replaceAllUsesWith(builder.CreateFAdd(product, call->getArgOperand(2)));
    call->eraseFromParent();
  }
}

} // namespace

void contract_multiply_adds(Function& function, bool allowed) {
  SmallVector<std::pair<Instruction*, unsigned>> sums;
  for (Instruction& instruction : instructions(function)) {
    if (isa<FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
    if (!allowed || !is_sum(&instruction)) continue;
    if (fusable_product(instruction.getOperand(0)))
      sums.emplace_back(&instruction, 0);
    else if (fusable_product(instruction.getOperand(1)))
      sums.emplace_back(&instruction, 1);
  }
  for (auto [sum, side] : sums) fuse(*sum, side);
  if (!allowed) separate_multiply_adds(function);
  erase_dead_code(function);
}

void commit_multiply_adds(Function& function, bool has_fma) {
  if (!has_fma) return separate_multiply_adds(function);
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::fmuladd)
      call->setCalledFunction(
          Intrinsic::getOrInsertDeclaration(function.getParent(), Intrinsic::fma, call->getType()));
}

} // namespace cliffless
