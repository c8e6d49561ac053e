// LLVM converts 128-bit integers to and from floating point with library calls, and a GPU has no
// such library. These forms round as the library does.
#include "compiler/lowering/lowering.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// LLVM expands the conversions of still wider integers itself.
bool is_wide(const Type* type) {
  const unsigned bits = type->getScalarSizeInBits();
  return type->isIntOrIntVectorTy() && bits > 64 && bits <= 128;
}

/// A float will do for any narrower type, and some devices have no doubles.
Type* working_type(Type* real) {
  return real->getScalarType()->isDoubleTy()
             ? real
             : real->getWithNewType(Type::getFloatTy(real->getContext()));
}

/// Converts the leading 64 bits and scales them. Their last bit lies below the place of rounding,
/// so it can stand for all that were dropped.
Value* unsigned_to_floating_point(IRBuilderBase& b, Value* value, Type* result) {
  Type* wide = value->getType();
  Type* word = wide->getWithNewBitWidth(64);
  Value* high = b.CreateTrunc(b.CreateLShr(value, 64), word);
  Value* dropped = b.CreateSub(ConstantInt::get(word, 64),
                               b.CreateBinaryIntrinsic(Intrinsic::ctlz, high, b.getFalse()));
  Value* leading = b.CreateLShr(value, b.CreateZExt(dropped, wide));
  Value* is_inexact = b.CreateICmpNE(b.CreateShl(leading, b.CreateZExt(dropped, wide)), value);
  Value* rounded = b.CreateUIToFP(
      b.CreateOr(b.CreateTrunc(leading, word), b.CreateZExt(is_inexact, word)), result);
  Type* real = working_type(result);
  const fltSemantics& format = real->getScalarType()->getFltSemantics();
  Value* exponent =
      b.CreateAdd(dropped, ConstantInt::get(word, APFloat::semanticsMaxExponent(format)));
  Value* scale =
      b.CreateBitCast(b.CreateTrunc(b.CreateShl(exponent, APFloat::semanticsPrecision(format) - 1),
                                    word->getWithNewBitWidth(real->getScalarSizeInBits())),
                      real);
  return b.CreateFMul(rounded, b.CreateFPCast(scale, result));
}

/// A number splits exactly into a multiple of 2^64 and a rest.
Value* magnitude_to_integer(IRBuilderBase& b, Value* value, Type* result) {
  Type* word = result->getWithNewBitWidth(64);
  Type* real = working_type(value->getType());
  Value* whole = b.CreateUnaryIntrinsic(Intrinsic::fabs, b.CreateFPCast(value, real));
  Value* high = b.CreateFPToUI(b.CreateFMul(whole, ConstantFP::get(real, 0x1p-64)), word);
  Value* rest =
      b.CreateFSub(whole, b.CreateFMul(b.CreateUIToFP(high, real), ConstantFP::get(real, 0x1p64)));
  return b.CreateOr(b.CreateShl(b.CreateZExt(high, result), 64),
                    b.CreateZExt(b.CreateFPToUI(rest, word), result));
}

Value* expanded(Instruction& conversion) {
  IRBuilder<> b(&conversion);
  Value* value = conversion.getOperand(0);
  Type* result = conversion.getType();
  if (isa<UIToFPInst>(conversion)) return unsigned_to_floating_point(b, value, result);
  if (isa<FPToUIInst>(conversion)) return magnitude_to_integer(b, value, result);
  if (isa<SIToFPInst>(conversion)) {
    Value* magnitude = unsigned_to_floating_point(
        b, b.CreateBinaryIntrinsic(Intrinsic::abs, value, b.getFalse()), result);
    return b.CreateSelect(b.CreateIsNeg(value), b.CreateFNeg(magnitude), magnitude);
  }
  Value* magnitude = magnitude_to_integer(b, value, result);
  return b.CreateSelect(b.CreateFCmpOLT(value, Constant::getNullValue(value->getType())),
                        b.CreateNeg(magnitude), magnitude);
}

} // namespace

void expand_wide_conversions(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (!isa<UIToFPInst, SIToFPInst, FPToUIInst, FPToSIInst>(instruction) ||
        (!is_wide(instruction.getType()) && !is_wide(instruction.getOperand(0)->getType())))
      continue;
    instruction.replaceAllUsesWith(expanded(instruction));
    instruction.eraseFromParent();
  }
}

} // namespace cliffless
