#include "compiler/analysis/pointer_operands.hpp"

#include "compiler/ir/item_function.hpp"
#include "compiler/ir/output.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {

constexpr unsigned depth_limit = 8;

bool has_unit_steps(const Value* value, unsigned depth) {
  if (const auto* parameter = dyn_cast<Argument>(value)) {
    const auto is = [&](Parameter first) { return parameter->getArgNo() - index_of(first) < 3; };
    return is(Parameter::position) || is(Parameter::local_id) || is(Parameter::group_id);
  }
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || depth > depth_limit) return false;
  if (instruction->mayReadFromMemory()) return true;
  // A shift by 32 is half of a conversion to int.
  if (match(instruction, m_CombineOr(m_Mul(m_Value(), m_Value()), m_Shl(m_Value(), m_Value()))) &&
      !match(instruction, m_Shl(m_Value(), m_SpecificInt(32))))
    return false;
  return any_of(drop_begin(instruction->operand_values(), isa<SelectInst>(instruction) ? 1 : 0),
                [&](const Value* operand) { return has_unit_steps(operand, depth + 1); });
}

SmallVector<PointerOperand> pointer_operands(Function& function) {
  SmallVector<PointerOperand> operands;
  for (Instruction& instruction : instructions(function)) {
    if (const Use* address = address_of(instruction)) {
      operands.push_back(
          {&instruction, *address, !isa<StoreInst>(instruction), !isa<LoadInst>(instruction)});
    } else if (instruction.mayReadOrWriteMemory() && !isa<AssumeInst>(instruction)) {
      auto* call = dyn_cast<CallBase>(&instruction);
      for (const Use& operand : call ? call->args() : instruction.operands()) {
        if (!operand->getType()->isPtrOrPtrVectorTy()) continue;
        const unsigned index = operand.getOperandNo();
        const bool only_writes = call && call->onlyWritesMemory(index),
                   only_reads = call && (call->onlyReadsMemory(index) || is_output(*call));
        operands.push_back({&instruction, operand, !only_writes, !only_reads});
      }
    }
  }
  return operands;
}

SmallVector<const Value*> underlying_objects(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return objects;
}

bool is_known_object(const Value* object) {
  return isa<Argument, AllocaInst, GlobalVariable, ConstantPointerNull, UndefValue>(object);
}

Type* accessed_type(const Instruction& instruction) {
  if (isa<LoadInst, StoreInst>(instruction)) return getLoadStoreType(&instruction);
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ? instruction.getOperand(1)->getType()
                                                            : nullptr;
}

} // namespace cliffless
