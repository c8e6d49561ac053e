// Divides by multiplying, where a divisor is no fact but is the same throughout the launch. That is
// so in a kernel that serves more shapes than it can have variants.
//
//   for (x) ... x / width     =>     r = (2^64 - 1) / width;  for (x) ... high_half((x + 1) * r)
//
// With r = (2^64 - e) / d and 1 <= e <= d, the product n * r / 2^64 falls short of n / d by
// n * e / (d * 2^64), which is less than 1 for any n of 64 bits. So its whole part is the quotient
// or one less, and the remainder tells which. If n < 2^32, no test is needed: (n + 1) * r / 2^64 is
// below (n + 1) / d, and it is at least n / d, because (n + 1) * e <= 2^64 or else the quotient is
// zero. Signed numbers are divided by their magnitudes.
//
// The reciprocal is computed even if the division is never reached, so a divisor of zero counts as
// one. This runs on the finished entry point, and leaves vectors to widen/division.cpp.
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;

namespace cliffless {
namespace {

struct Divisor {
  Value *value, *magnitude, *reciprocal; ///< The last two have 64 bits.
};

bool divides_by_variable(const Instruction& instruction) {
  const Type* type = instruction.getType();
  return instruction.isIntDivRem() && type->isIntegerTy() && type->getIntegerBitWidth() <= 64 &&
         !isa<Constant>(instruction.getOperand(1));
}

bool is_signed(const Instruction& division) {
  return division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
}

Value* magnitude_of(IRBuilderBase& b, Value* number, bool is_signed) {
  if (is_signed) number = b.CreateBinaryIntrinsic(Intrinsic::abs, number, b.getFalse());
  return b.CreateZExt(number, b.getInt64Ty());
}

Divisor prepare(Instruction& division, const Loop& loop) {
  IRBuilder<> b(loop.getLoopPreheader()->getTerminator());
  Value* value = b.CreateFreeze(division.getOperand(1));
  Value* magnitude = b.CreateBinaryIntrinsic(
      Intrinsic::umax, magnitude_of(b, value, is_signed(division)), b.getInt64(1));
  return {value, magnitude, b.CreateUDiv(b.getInt64(UINT64_MAX), magnitude)};
}

Value* high_half(IRBuilderBase& b, Value* left, Value* right) {
  Value* product =
      b.CreateNUWMul(b.CreateZExt(left, b.getInt128Ty()), b.CreateZExt(right, b.getInt128Ty()));
  return b.CreateTrunc(b.CreateLShr(product, 64), b.getInt64Ty());
}

Value* unsigned_quotient(IRBuilderBase& b, Value* dividend, bool is_short, const Divisor& divisor) {
  if (is_short) return high_half(b, b.CreateNUWAdd(dividend, b.getInt64(1)), divisor.reciprocal);
  Value* estimate = high_half(b, dividend, divisor.reciprocal);
  Value* rest = b.CreateSub(dividend, b.CreateMul(estimate, divisor.magnitude));
  return b.CreateAdd(estimate,
                     b.CreateZExt(b.CreateICmpUGE(rest, divisor.magnitude), b.getInt64Ty()));
}

Value* divide(Instruction& division, const Divisor& divisor) {
  IRBuilder<> b(&division);
  Type* type = division.getType();
  Value* dividend = division.getOperand(0);
  const bool is_short =
      computeKnownBits(dividend, division.getDataLayout()).countMaxActiveBits() <= 32;
  Value* magnitude = magnitude_of(b, dividend, is_signed(division));
  Value* quotient = b.CreateTrunc(unsigned_quotient(b, magnitude, is_short, divisor), type);
  if (is_signed(division)) {
    Value* sign =
        b.CreateAShr(b.CreateXor(dividend, divisor.value), type->getIntegerBitWidth() - 1);
    quotient = b.CreateSub(b.CreateXor(quotient, sign), sign);
  }
  const bool is_quotient =
      division.getOpcode() == Instruction::UDiv || division.getOpcode() == Instruction::SDiv;
  return is_quotient ? quotient : b.CreateSub(dividend, b.CreateMul(quotient, divisor.value));
}

/// Returns whether it changed any.
bool replace_divisions(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  DenseMap<std::tuple<const Loop*, Value*, unsigned>, Divisor> divisors;
  // In this order, a divisor that is itself a quotient has become free to leave the loop.
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    if (!loops.getLoopFor(block)) continue;
    const Loop* loop = loops.getLoopFor(block)->getOutermostLoop();
    for (Instruction& division : make_early_inc_range(*block)) {
      bool has_moved = false;
      if (!divides_by_variable(division) || !loop->getLoopPreheader() ||
          !loop->makeLoopInvariant(division.getOperand(1), has_moved))
        continue;
      const auto [known, is_new] =
          divisors.try_emplace({loop, division.getOperand(1), is_signed(division)});
      if (is_new) known->second = prepare(division, *loop);
      division.replaceAllUsesWith(divide(division, known->second));
      division.eraseFromParent();
    }
  }
  return !divisors.empty();
}

} // namespace

void divide_by_reciprocals(Kernel& kernel) {
  for (Function& function : kernel.module) {
    if (none_of(instructions(function), divides_by_variable)) continue;
    run_passes(function, "loop-simplify", nullptr);
    if (!replace_divisions(function)) continue;
    run_passes(function, "early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),adce",
               kernel.target.machine);
    kernel.remark(Pass::narrow, true, nullptr,
                  "divisors that change only between launches have reciprocals");
  }
}

} // namespace cliffless
