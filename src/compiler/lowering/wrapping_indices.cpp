// LLVM 22 moves constant terms out of an index, also out of a sum that is truncated or wraps around
// before it is extended: p[int(i + 5U)] becomes (p + 5)[int(i)]. Its search stops at a freeze,
// which changes no defined value and costs no instruction.
#include "compiler/lowering/lowering.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace cliffless {
namespace {

void freeze_wrapping_terms(Use& term, SmallPtrSetImpl<Instruction*>& visited) {
  auto* value = dyn_cast<Instruction>(term.get());
  if (!value) return;
  const unsigned opcode = value->getOpcode();
  const bool is_sum = opcode == Instruction::Add || opcode == Instruction::Sub;
  auto* user = cast<Instruction>(term.getUser());
  if (isa<TruncInst>(value) || (isa<SExtInst>(user) && is_sum && !value->hasNoSignedWrap())) {
    term.set(new FreezeInst(value, "", user->getIterator()));
    return;
  }
  const bool is_searched = is_sum || opcode == Instruction::Or || opcode == Instruction::Xor ||
                           isa<SExtInst, ZExtInst>(value);
  if (is_searched && visited.insert(value).second)
    for (Use& operand : value->operands()) freeze_wrapping_terms(operand, visited);
}

} // namespace

void freeze_wrapping_indices(Function& function) {
  SmallPtrSet<Instruction*, 32> visited;
  for (Instruction& instruction : instructions(function))
    if (auto* address = dyn_cast<GetElementPtrInst>(&instruction))
      for (Use& index : address->indices()) freeze_wrapping_terms(index, visited);
}

} // namespace cliffless
