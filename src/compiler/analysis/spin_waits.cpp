// Lanes that have left a loop stand still until all have, so none may wait in it for another. Two
// kinds of loop cannot do that, whatever atomics they hold:
//
//   for (i = x; i < n; i += range) out[count.fetch_add(1)] = i;
//   while (task < n) { barrier(); if (x == 0) task = next.fetch_add(1); barrier(); }
//
// The length of the first is settled when it starts. The second has a barrier in every round, so a
// group goes through it together in any case.
#include "compiler/analysis/spin_waits.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

bool polls(const Instruction& access) {
  return (access.isAtomic() || access.isVolatile()) && !access.use_empty();
}

/// Whether every round meets every exit, and no exit depends on what memory holds meanwhile. Any
/// phi but the header's might, through a branch.
bool has_settled_length(const Loop& loop, const DominatorTree& dominators) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  SmallVector<Value*> tests;
  for (BasicBlock* block : exiting) {
    if (!dominators.dominates(block, loop.getLoopLatch())) return false;
    tests.push_back(block->getTerminator()->getOperand(0));
  }
  const Slice inputs =
      backward_slice(tests, [&](const Use& use) { return !loop.isLoopInvariant(use.getUser()); });
  return !tests.empty() && all_of(inputs, [&](const Value* input) {
    if (loop.isLoopInvariant(input)) return true;
    const auto& step = cast<Instruction>(*input);
    if (isa<PHINode>(step)) return step.getParent() == loop.getHeader();
    return !step.mayReadFromMemory() || is_invariant_load(step);
  });
}

bool has_barrier_in_every_round(const Loop& loop) {
  const auto is_barrier = [](const Instruction& instruction) {
    return group_operation(instruction) == GroupOperation::barrier;
  };
  SmallSetVector<const BasicBlock*, 16> reached;
  reached.insert(loop.getHeader());
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (any_of(*reached[i], is_barrier)) continue;
    if (reached[i] == loop.getLoopLatch()) return false;
    for (const BasicBlock* next : successors(reached[i]))
      if (loop.contains(next)) reached.insert(next);
  }
  return true;
}

} // namespace

const Instruction* find_spin_wait(const Function& function, const LoopInfo& loops) {
  for (const Instruction& access : instructions(function))
    if (polls(access) && loops.getLoopFor(access.getParent())) return &access;
  return nullptr;
}

const Instruction* find_wait_for_lane(const Function& function, const LoopInfo& loops,
                                      const DominatorTree& dominators) {
  for (const Instruction& access : make_filter_range(instructions(function), polls))
    for (const Loop* loop = loops.getLoopFor(access.getParent()); loop;
         loop = loop->getParentLoop())
      if (!has_settled_length(*loop, dominators) && !has_barrier_in_every_round(*loop))
        return &access;
  return nullptr;
}

} // namespace cliffless
