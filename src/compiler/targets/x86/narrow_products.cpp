// Multiplies vectors in 32 bits where the product fits them, and a shift takes its upper part.
//
//   (int64_t(a) * b) >> 32     =>     int64_t(int32_t(a) * b) >> 32
//
// LLVM 22's x86 code generator turns the first form, for factors of 16 bits, into a high product
// and a shift that drops the sign. The second is equal, as the product cannot overflow. InstCombine
// could undo it, so it runs late.
#include "compiler/targets/x86/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless::x86 {
namespace {

/// The code generator sees through a splat and through a vector that is built lane by lane, and
/// LLVM's count of sign bits does not.
bool fits_16_bits(Value* factor, const DataLayout& layout) {
  if (isa<PoisonValue>(factor)) return true;
  if (isa<ShuffleVectorInst, InsertElementInst>(factor))
    return all_of(seq(2),
                  [&](int i) { return fits_16_bits(cast<User>(factor)->getOperand(i), layout); });
  return ComputeMaxSignificantBits(factor, layout) <= 16;
}

} // namespace

void narrow_products(Kernel& kernel) {
  const DataLayout& layout = kernel.module.getDataLayout();
  for (Function& function : kernel.module)
    for (Instruction& shift : instructions(function)) {
      Value *left = nullptr, *right = nullptr;
      Type* type = shift.getType();
      if (!type->isVectorTy() || type->getScalarSizeInBits() <= 32 ||
          !match(&shift, m_Shr(m_Mul(m_Value(left), m_Value(right)), m_Value())) ||
          !fits_16_bits(left, layout) || !fits_16_bits(right, layout))
        continue;
      IRBuilder<> builder(&shift);
      Type* narrow = type->getWithNewBitWidth(32);
      Value* product =
          builder.CreateMul(builder.CreateTrunc(left, narrow), builder.CreateTrunc(right, narrow));
      shift.setOperand(0, builder.CreateSExt(product, type));
    }
}

} // namespace cliffless::x86
