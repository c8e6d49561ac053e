// Integer division across lanes. CPUs divide integers one at a time, but doubles by the vector, and
// a double's quotient of two 32-bit integers truncates to the exact result. Most 64-bit integers
// that are divided are indices, and would fit in 32 bits.
//
// If the lanes share the divisor d, they multiply by (1 + 2^-50) / d instead, which leaves any loop
// that d does not change in. The two roundings are at most 2^-53 each, so the product exceeds
// |n / d|, by less than |n / d| * 2^-49. That is far less than the 1 / |d| that lies between it and
// the next whole number, so it too truncates to the exact result.
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The divisor is a scalar if the lanes share it.
Value* divide_as_doubles(LaneBuilder& b, bool is_signed, bool is_quotient, Value* dividend,
                         Value* divisor) {
  const auto to_double = [&](Value* value) {
    return b.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP, value,
                        value->getType()->getWithNewType(b.getDoubleTy()));
  };
  Value* exact = to_double(dividend);
  if (divisor->getType()->isVectorTy()) {
    exact = b.CreateFDiv(exact, to_double(divisor));
  } else {
    Value* reciprocal =
        b.CreateFDiv(ConstantFP::get(b.getDoubleTy(), 1 + 0x1p-50), to_double(divisor));
    exact = b.CreateFMul(exact, b.CreateVectorSplat(b.lanes, reciprocal));
    divisor = b.CreateVectorSplat(b.lanes, divisor);
  }
  Value* quotient = b.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI, exact,
                                 dividend->getType());
  return is_quotient ? quotient : b.CreateSub(dividend, b.CreateMul(quotient, divisor));
}

constexpr std::uint64_t small_limit = 1 << 10;

/// For 32-bit numbers up to `small_limit`, one short product is exact: t * ceil(2^20 / d) >> 20 is
/// t / d while t * d is below 2^20.
Value* divide_small(LaneBuilder& b, Value* dividend, std::uint64_t divisor) {
  constexpr unsigned shift = 20;
  return b.CreateLShr(
      b.CreateMul(dividend, ConstantInt::get(dividend->getType(), divideCeil(1 << shift, divisor))),
      shift);
}

/// Lanes that count up divide only what they add to the first lane's remainder, if that is small.
/// Null otherwise.
/// The dividend is only known not to be negative in lanes where it is no poison, which the first
/// may be. So that lane is raised by a multiple of the divisor that exceeds all steps.
Value* divide_from_first_lane(LaneBuilder& b, BinaryOperator& division, std::uint64_t divisor) {
  Value* dividend = division.getOperand(0);
  const std::int64_t stride = b.shapes[dividend].stride.value_or(0);
  if (!b.all_active() || !dividend->getType()->isIntegerTy(32) || stride <= 0 || divisor == 0 ||
      isPowerOf2_64(divisor) || divisor + stride * b.lanes > small_limit ||
      !isKnownNonNegative(dividend, division.getDataLayout()))
    return nullptr;
  const auto splat = [&](Value* scalar) { return b.CreateVectorSplat(b.lanes, scalar); };
  const std::uint64_t bias = divideCeil(stride * b.lanes, divisor);
  Value* first = b.CreateAdd(b.first(dividend), b.getInt32(bias * divisor));
  Value* number = b.getInt32(divisor);
  // As LLVM would, but it cannot tell that `first` is below 2^31 + 2^11, and needs no 33rd bit.
  const unsigned scale = 31 + Log2_64_Ceil(divisor);
  Value* quotient = b.CreateTrunc(
      b.CreateLShr(b.CreateMul(b.CreateZExt(first, b.getInt64Ty()),
                               b.getInt64(divideCeil(std::uint64_t{1} << scale, divisor))),
                   scale),
      b.getInt32Ty());
  Value* rest = b.CreateAdd(splat(b.CreateSub(first, b.CreateMul(quotient, number))),
                            b.steps(b.getInt32Ty(), stride));
  Value* more = divide_small(b, rest, divisor);
  if (division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem)
    return b.CreateSub(rest, b.CreateMul(more, splat(number)));
  return b.CreateAdd(splat(b.CreateSub(quotient, b.getInt32(bias))), more);
}

} // namespace

Value* widen_division(LaneBuilder& b, BinaryOperator& division) {
  const Instruction::BinaryOps opcode = division.getOpcode();
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  const bool is_quotient = opcode == Instruction::SDiv || opcode == Instruction::UDiv;
  const unsigned bits = division.getType()->getIntegerBitWidth();
  Value* dividend = b.wide(division.getOperand(0));
  Value* divisor = b.wide(division.getOperand(1));
  Type* type = dividend->getType();

  const auto* number = dyn_cast<ConstantInt>(division.getOperand(1));
  const bool is_multiplication = number && !number->isMinusOne();
  if (number && b.target.has_vector_lanes)
    if (Value* result = divide_from_first_lane(b, division, number->getLimitedValue(UINT32_MAX)))
      return result;
  if (number && b.target.has_vector_lanes && bits == 32 && !number->isZero() &&
      number->getValue().ult(small_limit) && !number->getValue().isPowerOf2() &&
      computeKnownBits(division.getOperand(0), division.getDataLayout())
          .getMaxValue()
          .ult(small_limit)) {
    Value* quotient = divide_small(b, dividend, number->getZExtValue());
    return is_quotient ? quotient : b.CreateSub(dividend, b.CreateMul(quotient, divisor));
  }
  const auto as_it_is = [&] {
    return b.CreateBinOp(opcode, dividend,
                         is_multiplication ? divisor
                                           : b.blend(b.mask, divisor, ConstantInt::get(type, 1)));
  };
  if (!b.target.has_vector_lanes ||
      (is_multiplication && (bits <= 32 || number->getValue().isPowerOf2())))
    return as_it_is();
  Value* shared_or_own = b.wide_unless_uniform(division.getOperand(1));
  if (bits <= 32) return divide_as_doubles(b, is_signed, is_quotient, dividend, shared_or_own);

  Value* is_large =
      b.CreateICmpUGT(b.CreateOr(dividend, divisor), ConstantInt::get(type, INT32_MAX));
  const auto in_32_bits = [&] {
    Type* narrow = type->getWithNewBitWidth(32);
    Value* left = b.CreateTrunc(dividend, narrow);
    return b.CreateZExt(
        is_multiplication && number->getValue().isIntN(31)
            ? b.CreateBinOp(is_quotient ? Instruction::UDiv : Instruction::URem, left,
                            b.CreateTrunc(divisor, narrow))
            : divide_as_doubles(
                  b, true, is_quotient, left,
                  b.CreateTrunc(shared_or_own, shared_or_own->getType()->getWithNewBitWidth(32))),
        type);
  };
  return b.choose(b.CreateNot(b.any_of_lanes(b.CreateLogicalAnd(b.mask, is_large))), in_32_bits,
                  as_it_is, Odds::likely);
}

} // namespace cliffless
