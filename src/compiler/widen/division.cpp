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
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;
using namespace llvm::PatternMatch;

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

bool is_remainder(const BinaryOperator& division) {
  return division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem;
}

/// The quotient and the remainder of the first lane.
struct FirstLane {
  Value *quotient, *remainder;
};

/// Lanes that count up need only divide what they add to the first lane's remainder, if that is
/// small. Nothing otherwise.
/// The dividend is only known not to be negative in lanes where it is no poison, which the first
/// may be. So that lane is raised by a multiple of the divisor that exceeds all steps.
std::optional<FirstLane> divide_first_lane(LaneBuilder& b, Value* dividend, std::uint64_t divisor) {
  const std::int64_t stride = b.shapes[dividend].stride.value_or(0);
  if (!b.all_active() || !dividend->getType()->isIntegerTy(32) || stride <= 0 || divisor == 0 ||
      isPowerOf2_64(divisor) || divisor + stride * b.lanes > small_limit ||
      !isKnownNonNegative(dividend, b.GetInsertBlock()->getDataLayout()))
    return std::nullopt;
  const std::uint64_t bias = divideCeil(stride * b.lanes, divisor);
  Value* first = b.CreateAdd(b.first(dividend), b.getInt32(bias * divisor));
  // As LLVM would, but it cannot tell that `first` is below 2^31 + 2^11, and needs no 33rd bit.
  const unsigned scale = 31 + Log2_64_Ceil(divisor);
  Value* quotient = b.CreateTrunc(
      b.CreateLShr(b.CreateMul(b.CreateZExt(first, b.getInt64Ty()),
                               b.getInt64(divideCeil(std::uint64_t{1} << scale, divisor))),
                   scale),
      b.getInt32Ty());
  return FirstLane{b.CreateSub(quotient, b.getInt32(bias)),
                   b.CreateSub(first, b.CreateMul(quotient, b.getInt32(divisor)))};
}

/// Loads `result_for(first + lane)` from a table, where `first` is below the period.
Value* look_up(LaneBuilder& b, Value* first, std::uint32_t period,
               function_ref<std::uint32_t(std::uint32_t)> result_for) {
  const SmallVector<std::uint32_t> results(map_range(seq(period + b.lanes), result_for));
  Constant* contents = ConstantDataArray::get(b.getContext(), results);
  auto* table =
      new GlobalVariable(*b.GetInsertBlock()->getModule(), contents->getType(),
                         /*isConstant=*/true, GlobalValue::PrivateLinkage, contents, "digits");
  // A dividend that is poison in all lanes must not lead outside.
  first = b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateFreeze(first), b.getInt32(period));
  return b.CreateAlignedLoad(
      b.wide_type(b.getInt32Ty()),
      b.CreateGEP(b.getInt32Ty(), table, b.CreateZExt(first, b.getInt64Ty())), Align(4));
}

/// Null if the lanes do not count up.
Value* divide_from_first_lane(LaneBuilder& b, BinaryOperator& division, std::uint32_t divisor) {
  if (divisor == 0 || divisor > small_limit) return nullptr; // Negative ones too.
  Value* dividend = division.getOperand(0);
  const auto divided = [&](std::uint32_t number) {
    return is_remainder(division) ? number % divisor : number / divisor;
  };
  // The digits of x % 35, such as x % 35 / 5, repeat as that does.
  Value* whole = nullptr;
  if (std::uint64_t period = 0;
      match(dividend, m_URem(m_Value(whole), m_ConstantInt(period))) && b.shapes[whole].stride == 1)
    if (const std::optional<FirstLane> first = divide_first_lane(b, whole, period))
      return look_up(b, first->remainder, period,
                     [&](std::uint32_t number) { return divided(number % period); });

  const std::optional<FirstLane> first = divide_first_lane(b, dividend, divisor);
  if (!first) return nullptr;
  const auto splat = [&](Value* scalar) { return b.CreateVectorSplat(b.lanes, scalar); };
  const auto divide_rest = [&] {
    const std::int64_t stride = *b.shapes[dividend].stride;
    if (stride == 1) return look_up(b, first->remainder, divisor, divided);
    Value* rest = b.CreateAdd(splat(first->remainder), b.steps(b.getInt32Ty(), stride));
    Value* more = divide_small(b, rest, divisor);
    return is_remainder(division) ? b.CreateSub(rest, b.CreateMul(more, splat(b.getInt32(divisor))))
                                  : more;
  };
  Value* result = divide_rest();
  return is_remainder(division) ? result : b.CreateAdd(splat(first->quotient), result);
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
