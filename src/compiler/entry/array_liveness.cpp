// Whether a private array holds anything across a barrier, by a forward analysis of its contents.
//
//   do { memset(t, 0, sizeof t); ... t[i] ...; barrier; } while (...)     does not
//   t[i] = ...; barrier; ... t[j] ...                                     does
#include "compiler/entry/entry.hpp"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The oldest that any byte may be.
enum class Contents : std::uint8_t { unwritten, of_this_region, of_an_earlier_region };

using Accesses = SmallPtrSet<const Instruction*, 16>;

/// Nothing if the address may go anywhere else.
std::optional<Accesses> accesses_to(AllocaInst& array) {
  Accesses accesses;
  for (SmallVector<Value*> pending{&array}; !pending.empty();)
    for (Use& use : pending.pop_back_val()->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst>(user))
        pending.push_back(user);
      else if (is_address_of_access(use))
        accesses.insert(user);
      else
        return std::nullopt;
    }
  return accesses;
}

bool overwrites(const Instruction& access, const AllocaInst& array) {
  const auto* fill = dyn_cast<MemSetInst>(&access);
  const auto* length = fill ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
  return length && fill->getDest() == &array &&
         length->getZExtValue() == *array.getAllocationSize(array.getDataLayout());
}

} // namespace

bool is_address_of_access(const Use& use) {
  auto* user = cast<Instruction>(use.getUser());
  const auto* call = dyn_cast<IntrinsicInst>(user);
  if (!call) return address_of(*user) == &use;
  switch (call->getIntrinsicID()) {
  case Intrinsic::masked_load:
  case Intrinsic::masked_gather: return use.getOperandNo() == 0;
  case Intrinsic::masked_store:
  case Intrinsic::masked_scatter: return use.getOperandNo() == 1;
  default: return isa<MemIntrinsic>(call);
  }
}

bool lives_across_barriers(AllocaInst& array) {
  const std::optional<Accesses> accesses = accesses_to(array);
  if (!accesses) return true;
  const BasicBlock* entry = &array.getFunction()->getEntryBlock();
  DenseMap<const BasicBlock*, Contents> at_start{{entry, Contents::unwritten}};
  for (SmallVector<const BasicBlock*> pending{entry}; !pending.empty();) {
    const BasicBlock* block = pending.pop_back_val();
    Contents contents = at_start[block];
    for (const Instruction& instruction : *block) {
      if (contents != Contents::unwritten &&
          group_operation(instruction) == GroupOperation::barrier)
        contents = Contents::of_an_earlier_region;
      if (!accesses->contains(&instruction)) continue;
      if (overwrites(instruction, array))
        contents = Contents::of_this_region;
      else if (contents == Contents::of_an_earlier_region && instruction.mayReadFromMemory())
        return true;
      else if (instruction.mayWriteToMemory())
        contents = std::max(contents, Contents::of_this_region);
    }
    for (const BasicBlock* next : successors(block)) {
      const auto [known, is_new] = at_start.try_emplace(next, contents);
      if (is_new || known->second < contents) pending.push_back(next);
      known->second = std::max(known->second, contents);
    }
  }
  return false;
}

} // namespace cliffless
