// Begins with a sub-group barrier each step that reads local memory and ends with one.
//
//   s[i] = x;                                  s[i] = x;  barrier(sub_group);
//   if (i < 16) s[i] += s[i + 16];     =>      if (i < 16) s[i] += s[i + 16];
//   barrier(sub_group);                        barrier(sub_group);
//
// Code that grew up on GPUs whose sub-groups ran in lockstep, such as Kokkos's reductions, leaves
// the first barrier out. That is a race, which other compilers happen to win. Once the addresses
// are constant, NVIDIA's assembler moves the load before the store.
//
// A barrier changes no result of a correct program if all work-items of a sub-group reach it
// together. The new one alternates with an existing one on every path, so they do.
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

using Blocks = SmallSetVector<BasicBlock*, 8>;

/// The blocks that can run after `from` and before `stop`.
Blocks blocks_between(BasicBlock& from, const BasicBlock& stop) {
  Blocks blocks;
  for (SmallVector<BasicBlock*> pending{&from}; !pending.empty();)
    for (BasicBlock* next : successors(pending.pop_back_val()))
      if (next != &stop && blocks.insert(next)) pending.push_back(next);
  return blocks;
}

bool is_barrier(const Instruction& instruction) {
  const std::optional<GroupOperation> operation = group_operation(instruction);
  return operation == GroupOperation::barrier || operation == GroupOperation::sub_group_barrier;
}

template <typename Access> bool is_local(const Instruction& instruction) {
  const auto* access = dyn_cast<Access>(&instruction);
  return access && getUnderlyingObjectAggressive(access->getPointerOperand()) ==
                       argument(*instruction.getFunction(), Parameter::local_memory);
}

/// Before which instruction the step that ends at this barrier begins. Null if it reads no local
/// memory, or begins with a barrier already.
Instruction* start_of_step(Instruction& barrier, const DominatorTree& dominators) {
  bool reads = false;
  for (Instruction *last = barrier.getPrevNode(), *first = &barrier;;) {
    BasicBlock& block = *first->getParent();
    for (; last; last = last->getPrevNode()) {
      if (is_barrier(*last)) return nullptr;
      if (reads && is_local<StoreInst>(*last)) return last->getNextNode();
      reads |= is_local<LoadInst>(*last);
    }
    if (reads) return &*block.getFirstNonPHIOrDbgOrAlloca();

    const DomTreeNode* node = dominators.getNode(&block);
    if (!node || !node->getIDom()) return nullptr;
    BasicBlock& above = *node->getIDom()->getBlock();
    if (blocks_between(block, above).contains(&block)) return nullptr;
    for (BasicBlock* between : blocks_between(above, block)) {
      if (between == &above || isa<ReturnInst>(between->getTerminator()) ||
          any_of(*between, is_barrier))
        return nullptr;
      reads |= any_of(*between, is_local<LoadInst>);
    }
    first = last = above.getTerminator();
  }
}

} // namespace

void order_sub_group_steps(Kernel& kernel) {
  Function& item = *kernel.item;
  SmallVector<Instruction*> barriers;
  for (Instruction& instruction : instructions(item))
    if (group_operation(instruction) == GroupOperation::sub_group_barrier)
      barriers.push_back(&instruction);
  if (barriers.empty()) return;

  const DominatorTree dominators(item);
  for (Instruction* barrier : barriers)
    if (Instruction* start = start_of_step(*barrier, dominators)) {
      barrier->clone()->insertBefore(start->getIterator());
      kernel.plan.may_assume_lockstep = true;
    }
}

} // namespace cliffless
