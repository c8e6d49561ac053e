#include "compiler/analysis/slice.hpp"

#include "compiler/analysis/named_calls.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {

Slice backward_slice(ArrayRef<Value*> roots, function_ref<bool(const Use&)> follows) {
  Slice slice(roots.begin(), roots.end());
  for (std::size_t i = 0; i < slice.size(); ++i)
    if (const auto* instruction = dyn_cast<Instruction>(slice[i]))
      for (const Use& operand : instruction->operands())
        if (follows(operand)) slice.insert(operand);
  return slice;
}

Slice address_and_control_slice(Function& function, Selects selects) {
  SmallVector<Value*> roots;
  for (Instruction& instruction : instructions(function)) {
    if (Use* address = address_of(instruction)) roots.push_back(*address);
    if (instruction.isTerminator()) append_range(roots, instruction.operand_values());
    if (instruction.isIntDivRem())
      roots.push_back(selects == Selects::included ? instruction.getOperand(1) : &instruction);
    if (selects == Selects::excluded) continue;
    if (isa<SelectInst>(instruction)) roots.push_back(instruction.getOperand(0));
    if (isa<MemIntrinsic>(instruction) || as_call_of(&instruction, "__cliffless_span"))
      append_range(roots, instruction.operand_values());
  }
  const auto is_index = [](const Value* value) { return value->getType()->isIntOrPtrTy(); };
  erase_if(roots, std::not_fn(is_index));
  return backward_slice(roots, is_index);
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
