#include "compiler/analysis/pure_copier.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {

constexpr unsigned depth_limit = 32;

Value* PureCopier::copy(Value* value, unsigned depth) {
  if (auto* parameter = dyn_cast<Argument>(value))
    return builder_.GetInsertBlock()->getParent()->getArg(parameter->getArgNo());
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction) return value;
  if (const auto known = copies_.find(value); known != copies_.end()) return known->second;
  const bool is_pure = isa<BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst,
                           GetElementPtrInst, MinMaxIntrinsic, SaturatingInst>(instruction);
  if (!is_pure || depth > depth_limit) return nullptr;

  SmallVector<Value*> operands;
  for (Value* operand : instruction->operands()) operands.push_back(copy(operand, depth + 1));
  if (is_contained(operands, nullptr)) return copies_[value] = nullptr;
  if (instruction->isIntDivRem() && !match(operands[1], m_StrictlyPositive())) {
    Value* one = ConstantInt::get(value->getType(), 1);
    is_exact_ = builder_.CreateAnd(is_exact_, builder_.CreateICmpSGE(operands[1], one));
    operands[1] = builder_.CreateBinaryIntrinsic(Intrinsic::smax, operands[1], one);
  }
  // Where its operands do share bits, the neighbouring lanes still continue their sum.
  if (match(instruction, m_DisjointOr(m_Value(), m_Value())))
    return copies_[value] = builder_.CreateAdd(operands[0], operands[1]);
  Instruction* copied = instruction->clone();
  for (auto [index, operand] : enumerate(operands)) copied->setOperand(index, operand);
  copied->dropPoisonGeneratingAnnotations();
  copied->dropUnknownNonDebugMetadata();
  copied->setDebugLoc({});
  builder_.Insert(copied);
  return copies_[value] =
             canCreatePoison(cast<Operator>(copied)) ? builder_.CreateFreeze(copied) : copied;
}

} // namespace cliffless
