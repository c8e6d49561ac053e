// Lets a barrier fence only local memory, where it has nothing to order in global memory.
//
//   tile[l] = a[i];  barrier;  b[i] = tile[l ^ 1];         if a and b are distinct allocations
//
// A fence orders an access before it with one after it. That can be seen only if the two may touch
// the same bytes and one of them writes, or if one is atomic and passes the order on to other
// work-items. A barrier that has no such pair outside local and private memory is marked.
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/IR/InstIterator.h>

#include <set>

using namespace llvm;

namespace cliffless::spirv {
namespace {

/// The default is a write to anything.
struct Effect {
  bool writes = true;
  const MDNode *scopes = nullptr, *other_scopes = nullptr;

  auto operator<=>(const Effect&) const = default;

  bool conflicts_with(const Effect& other) const {
    return (writes || other.writes) &&
           ScopedNoAliasAAResult::mayAliasInScopes(scopes, other.other_scopes) &&
           ScopedNoAliasAAResult::mayAliasInScopes(other.scopes, other_scopes);
  }
};

using Effects = std::set<Effect>;

void add_effects(Effects& effects, iterator_range<BasicBlock::iterator> instructions) {
  for (Instruction& instruction : instructions) {
    if (!instruction.mayReadOrWriteMemory() || group_operation(instruction)) continue;
    if (!isa<LoadInst, StoreInst>(instruction) || instruction.isAtomic() ||
        instruction.isVolatile())
      effects.emplace();
    else if (!is_contained({local_space, private_space}, getLoadStoreAddressSpace(&instruction)))
      effects.insert({isa<StoreInst>(instruction),
                      instruction.getMetadata(LLVMContext::MD_alias_scope),
                      instruction.getMetadata(LLVMContext::MD_noalias)});
  }
}

bool orders_global_memory(Instruction& barrier) {
  BasicBlock* own = barrier.getParent();
  Effects before, after;
  add_effects(before, {own->begin(), barrier.getIterator()});
  add_effects(after, {barrier.getIterator(), own->end()});
  df_iterator_default_set<BasicBlock*> earlier, later;
  for (BasicBlock* previous : predecessors(own))
    for (BasicBlock* block : inverse_depth_first_ext(previous, earlier))
      add_effects(before, *block);
  for (BasicBlock* next : successors(own))
    for (BasicBlock* block : depth_first_ext(next, later)) add_effects(after, *block);
  return any_of(before, [&](const Effect& first) {
    return any_of(after, [&](const Effect& second) { return first.conflicts_with(second); });
  });
}

} // namespace

void mark_local_barriers(Function& kernel) {
  for (Instruction& instruction : instructions(kernel))
    if (is_contained({GroupOperation::barrier, GroupOperation::sub_group_barrier},
                     group_operation(instruction)) &&
        !orders_global_memory(instruction))
      instruction.setMetadata(local_barrier_mark, MDNode::get(kernel.getContext(), {}));
}

} // namespace cliffless::spirv
