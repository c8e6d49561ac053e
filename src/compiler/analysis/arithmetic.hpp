#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace cliffless {

/// The first instruction that does more with a value of this type than to move its bits, or null.
inline const llvm::Instruction* find_arithmetic(const llvm::Module& module,
                                                llvm::Type::TypeID type) {
  using namespace llvm;
  const auto has_type = [&](const Value* value) {
    return value->getType()->getScalarType()->getTypeID() == type;
  };
  for (const Function& function : module)
    for (const Instruction& instruction : instructions(function)) {
      const bool computes =
          isa<UnaryOperator, BinaryOperator, CmpInst, CallInst, AtomicRMWInst>(instruction) ||
          (isa<CastInst>(instruction) && !isa<BitCastInst>(instruction));
      if (computes && (has_type(&instruction) || any_of(instruction.operand_values(), has_type)))
        return &instruction;
    }
  return nullptr;
}

} // namespace cliffless
