#include "compiler/analysis/slice.hpp"

#include "compiler/ir/item_function.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {

SmallPtrSet<const Value*, 32> values_that_steer(Function& function, Steering steering) {
  SmallVector<const Value*> pending;
  for (Instruction& instruction : instructions(function)) {
    if (Use* address = address_of(instruction)) pending.push_back(*address);
    if (instruction.isTerminator()) append_range(pending, instruction.operand_values());
    if (instruction.isIntDivRem())
      pending.push_back(steering == Steering::anything ? instruction.getOperand(1) : &instruction);
    if (steering != Steering::anything) continue;
    if (isa<SelectInst>(instruction)) pending.push_back(instruction.getOperand(0));
    if (isa<MemIntrinsic>(instruction)) append_range(pending, instruction.operand_values());
  }

  SmallPtrSet<const Value*, 32> found;
  while (!pending.empty()) {
    const Value* value = pending.pop_back_val();
    if (!value->getType()->isIntOrPtrTy() || !found.insert(value).second) continue;
    if (const auto* instruction = dyn_cast<Instruction>(value))
      append_range(pending, instruction->operand_values());
  }
  return found;
}

bool depends_on(const Value& value, function_ref<bool(const Value&)> is_source) {
  SmallPtrSet<const Value*, 32> visited;
  for (SmallVector<const Value*> pending{&value}; !pending.empty();) {
    const Value* next = pending.pop_back_val();
    if (!visited.insert(next).second) continue;
    if (is_source(*next)) return true;
    if (const auto* instruction = dyn_cast<Instruction>(next))
      append_range(pending, instruction->operand_values());
  }
  return false;
}

} // namespace cliffless
