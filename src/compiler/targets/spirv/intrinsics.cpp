// Spells out the operations that SPIR-V lacks, in those that it has and at any width.
//
//   llvm.umin(a, b)     =>     a < b ? a : b
//   memcpy(p, q, n)     =>     a loop
//   &p[i].x             =>     p + (12 * i + 4) bytes
//
// Drivers recognise these forms and use their own instructions for them.
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

/// Reverses the order of an integer's units of so many bits.
Value* reversed(IRBuilderBase& b, Value* x, unsigned unit) {
  const unsigned bits = x->getType()->getIntegerBitWidth();
  Value* result = Constant::getNullValue(x->getType());
  for (unsigned first = 0; first < bits; first += unit)
    result = b.CreateOr(b.CreateShl(result, unit % bits),
                        b.CreateAnd(b.CreateLShr(x, first), (1U << unit) - 1));
  return result;
}

Value* funnel_shift(IRBuilderBase& b, IntrinsicInst& call) {
  Value *high = call.getArgOperand(0), *low = call.getArgOperand(1);
  Value* width = ConstantInt::get(call.getType(), call.getType()->getIntegerBitWidth());
  Value* amount = b.CreateURem(call.getArgOperand(2), width);
  Value* rest = b.CreateSub(width, amount);
  const bool is_left = call.getIntrinsicID() == Intrinsic::fshl;
  return b.CreateSelect(b.CreateIsNull(amount), is_left ? high : low,
                        b.CreateOr(b.CreateShl(high, is_left ? amount : rest),
                                   b.CreateLShr(low, is_left ? rest : amount)));
}

/// Counts the ones of a mask that covers the zeros at one end.
Value* count_zeros(IRBuilderBase& b, Value* x, bool leading) {
  if (!leading)
    return b.CreateUnaryIntrinsic(
        Intrinsic::ctpop,
        b.CreateAnd(b.CreateNot(x), b.CreateSub(x, ConstantInt::get(x->getType(), 1))));
  for (unsigned step = 1; step < x->getType()->getIntegerBitWidth(); step *= 2)
    x = b.CreateOr(x, b.CreateLShr(x, step));
  return b.CreateUnaryIntrinsic(Intrinsic::ctpop, b.CreateNot(x));
}

Value* overflows(IRBuilderBase& b, BinaryOpIntrinsic& call, Value* wrapped) {
  Value *x = call.getLHS(), *y = call.getRHS();
  if (call.getBinaryOp() == Instruction::Mul) {
    const auto wide = [&](Value* value) {
      return b.CreateIntCast(value, cast<IntegerType>(x->getType())->getExtendedType(),
                             call.isSigned());
    };
    return b.CreateICmpNE(b.CreateMul(wide(x), wide(y)), wide(wrapped));
  }
  const bool is_sum = call.getBinaryOp() == Instruction::Add;
  if (!call.isSigned()) return is_sum ? b.CreateICmpULT(wrapped, x) : b.CreateICmpULT(x, y);
  return b.CreateXor(is_sum ? b.CreateICmpSLT(wrapped, x) : b.CreateICmpSGT(wrapped, x),
                     b.CreateIsNeg(y));
}

Value* checked_arithmetic(IRBuilderBase& b, BinaryOpIntrinsic& call) {
  Value* wrapped = b.CreateBinOp(call.getBinaryOp(), call.getLHS(), call.getRHS());
  Value* overflow = overflows(b, call, wrapped);
  if (isa<WithOverflowInst>(call))
    return b.CreateInsertValue(b.CreateInsertValue(PoisonValue::get(call.getType()), wrapped, 0),
                               overflow, 1);
  const unsigned bits = call.getType()->getIntegerBitWidth();
  Value* limit =
      call.isSigned()
          ? b.CreateSelect(b.CreateIsNeg(call.getLHS()), b.getInt(APInt::getSignedMinValue(bits)),
                           b.getInt(APInt::getSignedMaxValue(bits)))
          : b.getInt(call.getBinaryOp() == Instruction::Add ? APInt::getMaxValue(bits)
                                                            : APInt(bits, 0));
  return b.CreateSelect(overflow, limit, wrapped);
}

/// Each class is a range of the bits without the sign.
Value* is_in_classes(IRBuilderBase& b, Value* x, unsigned classes) {
  const fltSemantics& format = x->getType()->getFltSemantics();
  Value* bits = b.CreateBitCast(x, b.getIntNTy(x->getType()->getScalarSizeInBits()));
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt(), zero(infinity.getBitWidth(), 0);
  const struct {
    FPClassTest positive, negative;
    APInt least;
  } rising[] = {{fcPosZero, fcNegZero, zero},
                {fcPosSubnormal, fcNegSubnormal, zero + 1},
                {fcPosNormal, fcNegNormal, APFloat::getSmallestNormalized(format).bitcastToAPInt()},
                {fcPosInf, fcNegInf, infinity},
                {fcSNan, fcSNan, infinity + 1},
                {fcQNan, fcQNan, APFloat::getQNaN(format).bitcastToAPInt()}};
  Value* magnitude = b.CreateAnd(bits, APInt::getSignedMaxValue(zero.getBitWidth()));
  Value* result = b.getFalse();
  for (const auto& [positive, negative, least] : rising)
    result = b.CreateSelect(b.CreateICmpUGE(magnitude, b.getInt(least)),
                            b.CreateSelect(b.CreateIsNeg(bits), b.getInt1(classes & negative),
                                           b.getInt1(classes & positive)),
                            result);
  return result;
}

/// Unlike fmin and fmax, these keep a NaN and order the zeros.
Value* ordered_extreme(IRBuilderBase& b, Value* x, Value* y, bool is_minimum) {
  Value* x_is_negative =
      b.CreateIsNeg(b.CreateBitCast(x, b.getIntNTy(x->getType()->getScalarSizeInBits())));
  Value* x_is_less = b.CreateSelect(b.CreateFCmpOEQ(x, y), x_is_negative, b.CreateFCmpOLT(x, y));
  return b.CreateSelect(b.CreateFCmpUNO(x, y), b.CreateFAdd(x, y),
                        b.CreateSelect(x_is_less, is_minimum ? x : y, is_minimum ? y : x));
}

/// Null if the call stays.
Value* expanded(IRBuilderBase& b, IntrinsicInst& call) {
  if (call.arg_empty()) return nullptr;
  Value* x = call.getArgOperand(0);
  if (auto* extreme = dyn_cast<MinMaxIntrinsic>(&call))
    return b.CreateSelect(b.CreateICmp(extreme->getPredicate(), x, extreme->getRHS()), x,
                          extreme->getRHS());
  if (auto* arithmetic = dyn_cast<BinaryOpIntrinsic>(&call))
    return checked_arithmetic(b, *arithmetic);
  if (auto* order = dyn_cast<CmpIntrinsic>(&call)) {
    const auto holds = [&](CmpInst::Predicate test) {
      return b.CreateZExt(b.CreateICmp(test, x, order->getRHS()), call.getType());
    };
    return b.CreateSub(holds(order->getGTPredicate()), holds(order->getLTPredicate()));
  }
  switch (const Intrinsic::ID id = call.getIntrinsicID()) {
  case Intrinsic::abs: return b.CreateSelect(b.CreateIsNeg(x), b.CreateNeg(x), x);
  case Intrinsic::bswap: return reversed(b, x, 8);
  case Intrinsic::bitreverse: return reversed(b, x, 1);
  case Intrinsic::fshl:
  case Intrinsic::fshr: return funnel_shift(b, call);
  case Intrinsic::ctlz:
  case Intrinsic::cttz:
    return x->getType()->isIntegerTy(32) || x->getType()->isIntegerTy(64)
               ? nullptr
               : count_zeros(b, x, id == Intrinsic::ctlz);
  case Intrinsic::is_fpclass:
    return is_in_classes(b, x, cast<ConstantInt>(call.getArgOperand(1))->getZExtValue());
  case Intrinsic::minimum:
  case Intrinsic::maximum:
    return ordered_extreme(b, x, call.getArgOperand(1), id == Intrinsic::minimum);
  case Intrinsic::ptrmask:
    return b.CreateIntToPtr(b.CreateAnd(b.CreatePtrToInt(x, b.getInt64Ty()), call.getArgOperand(1)),
                            x->getType());
  case Intrinsic::annotation:
  case Intrinsic::arithmetic_fence:
  case Intrinsic::canonicalize:
  case Intrinsic::expect:
  case Intrinsic::expect_with_probability:
  case Intrinsic::launder_invariant_group:
  case Intrinsic::ptr_annotation: return x;
  default: return nullptr;
  }
}

Value* expanded(Instruction& instruction) {
  IRBuilder<> b(&instruction);
  if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) return expanded(b, *call);
  if (auto* step = dyn_cast<GetElementPtrInst>(&instruction))
    return b.Insert(GetElementPtrInst::Create(b.getInt8Ty(), step->getPointerOperand(),
                                              emitGEPOffset(&b, step->getDataLayout(), step),
                                              step->getNoWrapFlags()));
  auto* test = dyn_cast<ICmpInst>(&instruction);
  if (!test || !test->getOperand(0)->getType()->isPointerTy()) return nullptr;
  return b.CreateICmp(test->getPredicate(), b.CreatePtrToInt(test->getOperand(0), b.getInt64Ty()),
                      b.CreatePtrToInt(test->getOperand(1), b.getInt64Ty()));
}

void expand_to_loop(Instruction& instruction) {
  if (auto* copy = dyn_cast<MemCpyInst>(&instruction)) {
    expandMemCpyAsLoop(copy, TargetTransformInfo(copy->getDataLayout()));
    copy->eraseFromParent();
  } else if (auto* fill = dyn_cast<MemSetInst>(&instruction)) {
    expandMemSetAsLoop(fill);
    fill->eraseFromParent();
  } else if (instruction.isIntDivRem() && instruction.getType()->getScalarSizeInBits() > 64) {
    const bool is_quotient =
        is_contained({Instruction::UDiv, Instruction::SDiv}, instruction.getOpcode());
    (is_quotient ? expandDivision : expandRemainder)(cast<BinaryOperator>(&instruction));
  }
}

bool is_hint(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call && call->use_empty() &&
         (call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == Intrinsic::prefetch);
}

} // namespace

CallInst* read_built_in(IRBuilderBase& b, BuiltIn variable, unsigned axis) {
  Type* word = b.getInt32Ty();
  FunctionCallee callee =
      b.GetInsertBlock()->getModule()->getOrInsertFunction(built_in_name, word, word, word);
  auto* function = cast<Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return b.CreateCall(callee, {b.getInt32(Word(variable)), b.getInt32(axis)});
}

std::optional<BuiltIn> built_in_read_by(const Value& value) {
  const auto* call = dyn_cast<CallInst>(&value);
  if (!call || call->getCalledOperand()->getName() != built_in_name) return std::nullopt;
  return BuiltIn(cast<ConstantInt>(call->getArgOperand(0))->getZExtValue());
}

void expand_constant_expressions(Function& kernel) {
  SmallVector<Instruction*> pending(make_pointer_range(instructions(kernel)));
  const auto add = [&](Instruction* instruction, BasicBlock::iterator place) {
    instruction->insertBefore(place);
    return pending.emplace_back(instruction);
  };
  while (!pending.empty())
    for (Use& operand : pending.pop_back_val()->operands()) {
      const BasicBlock::iterator start = kernel.getEntryBlock().begin();
      if (auto* expression = dyn_cast<ConstantExpr>(operand.get()))
        operand.set(add(expression->getAsInstruction(), start));
      auto* vector = dyn_cast<ConstantVector>(operand.get());
      if (!vector || !vector->containsConstantExpression()) continue;
      operand.set(PoisonValue::get(vector->getType()));
      for (const auto [i, element] : enumerate(vector->operand_values()))
        operand.set(
            add(InsertElementInst::Create(
                    operand, element, ConstantInt::get(Type::getInt32Ty(kernel.getContext()), i)),
                start));
    }
}

void lower_intrinsics(Function& kernel) {
  const auto all = [&] { return to_vector(make_pointer_range(instructions(kernel))); };
  for (Instruction* instruction : all()) expand_to_loop(*instruction);
  expand_wide_conversions(kernel);
  expand_constant_expressions(kernel);
  for (Instruction* instruction : all()) {
    Value* replacement = expanded(*instruction);
    if (replacement) instruction->replaceAllUsesWith(replacement);
    if (replacement || is_hint(*instruction)) instruction->eraseFromParent();
  }
}

} // namespace cliffless::spirv
