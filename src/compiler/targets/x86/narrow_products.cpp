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

void narrow_products(Kernel& kernel) {
  const auto fits_16_bits = [&](const Value* factor) {
    return ComputeMaxSignificantBits(factor, kernel.module.getDataLayout()) <= 16;
  };
  for (Function& function : kernel.module)
    for (Instruction& shift : instructions(function)) {
      Value *left = nullptr, *right = nullptr;
      Type* type = shift.getType();
      if (!type->isVectorTy() || type->getScalarSizeInBits() <= 32 ||
          !match(&shift, m_Shr(m_Mul(m_Value(left), m_Value(right)), m_Value())) ||
          !fits_16_bits(left) || !fits_16_bits(right))
        continue;
      IRBuilder<> builder(&shift);
      Type* narrow = type->getWithNewBitWidth(32);
      Value* product =
          builder.CreateMul(builder.CreateTrunc(left, narrow), builder.CreateTrunc(right, narrow));
      shift.setOperand(0, builder.CreateSExt(product, type));
    }
}

} // namespace cliffless::x86
