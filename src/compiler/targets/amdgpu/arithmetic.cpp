// Keeps LLVM 22's code generator from three shortcuts that change results.
//
// It divides integers of up to 24 bits as floats, and only ever corrects the quotient upwards. So
// 16777214 / 3 is one too large. The reciprocal and the product err by at most 3 * 2^-24 together,
// which cannot reach the next integer while the dividend is within 2^22. Any other division hides
// how narrow its divisor is, with a zero in a scalar register, which keeps uniform values uniform:
//
//   a / b   =>   a / (b | unknown zero)
//
// It merges a product and its conversion to half into a * b + 0, which loses the sign of a zero. So
// the operand of each such conversion is hidden.
//
// Its reciprocal and square root of a half are not always rounded correctly, and it takes the first
// wherever it knows that a dividend is one. Both are done in float, which has enough digits for the
// second rounding to be harmless.
#include "compiler/math/calls.hpp"
#include "compiler/targets/amdgpu/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;

namespace cliffless::amdgpu {
namespace {

constexpr unsigned bits_that_floats_divide = 22;

Value* exact_division(IRBuilderBase& b, BinaryOperator& division) {
  const auto operation = division.getOpcode();
  const bool is_signed = operation == Instruction::SDiv || operation == Instruction::SRem;
  Value *dividend = division.getOperand(0), *divisor = division.getOperand(1);
  const DataLayout& layout = division.getDataLayout();
  const unsigned bits = is_signed ? ComputeMaxSignificantBits(dividend, layout) - 1
                                  : computeKnownBits(dividend, layout).countMaxActiveBits();
  if (isa<Constant>(divisor) || bits <= bits_that_floats_divide) return nullptr;

  Type* type = division.getType()->getScalarType();
  Type* wide = b.getIntNTy(std::max(type->getIntegerBitWidth(), 32U));
  const auto widen = [&](Value* value) { return b.CreateIntCast(value, wide, is_signed); };
  Value* zero = widen(opaque(b, b.getInt32(0), RegisterKind::scalar));
  return for_each_lane(b, {dividend, divisor}, [&](Values x) {
    return b.CreateTrunc(b.CreateBinOp(operation, widen(x[0]), b.CreateOr(widen(x[1]), zero)),
                         type);
  });
}

Value* exact_half(IRBuilderBase& b, Instruction& instruction) {
  using namespace PatternMatch;
  const auto each_rounded = [&](Values operands, function_ref<Value*(Values)> in_float) {
    Value* floats = for_each_lane(b, operands, [&](Values x) { return opaque(b, in_float(x)); });
    return b.CreateFPTrunc(floats, instruction.getType());
  };
  const auto widen = [&](Value* value) {
    return b.CreateFPExt(value, value->getType()->getWithNewType(b.getFloatTy()));
  };
  Value *first = nullptr, *second = nullptr;
  if (match(&instruction, m_FPTrunc(m_Value(first))) &&
      first->getType()->getScalarType()->isFloatTy())
    return each_rounded(first, [](Values x) { return x[0]; });
  if (match(&instruction, m_FDiv(m_Value(first), m_Value(second))))
    return each_rounded({widen(first), widen(second)},
                        [&](Values x) { return b.CreateFDivFMF(x[0], x[1], &instruction); });
  if (match(&instruction, m_Sqrt(m_Value(first))))
    return each_rounded(widen(first), [&](Values x) {
      return b.CreateUnaryIntrinsic(Intrinsic::sqrt, x[0], &instruction);
    });
  return nullptr;
}

} // namespace

void keep_arithmetic_exact(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    IRBuilder<> b(&instruction);
    Value* exact = nullptr;
    if (instruction.isIntDivRem())
      exact = exact_division(b, cast<BinaryOperator>(instruction));
    else if (instruction.getType()->getScalarType()->isHalfTy())
      exact = exact_half(b, instruction);
    if (!exact) continue;
    instruction.replaceAllUsesWith(exact);
    instruction.eraseFromParent();
  }
}

} // namespace cliffless::amdgpu
