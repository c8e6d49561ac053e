// Counts a work-item's instructions, roughly. The runtime sizes its threads' shares by that.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/analysis/spin_waits.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {

constexpr std::uint64_t assumed_trip_count = 256;
constexpr unsigned deepest_counted_loop = 3;
/// Work-items that may wait for each other must not end up in one thread's share.
constexpr std::uint64_t least_cost_of_waiting = 1 << 17;

std::uint32_t estimate_cost(Function& item) {
  const LoopInfo loops{DominatorTree(item)};
  std::uint64_t cost = 0;
  for (Instruction& instruction : instructions(item)) {
    std::uint64_t weight = instruction.isAtomic() || is_math_call(instruction) ? 30 : 1;
    const unsigned depth =
        std::min(deepest_counted_loop, loops.getLoopDepth(instruction.getParent()));
    for (unsigned level = 0; level < depth; ++level) weight *= assumed_trip_count;
    cost += weight;
  }
  const std::uint64_t least = find_spin_wait(item, loops) ? least_cost_of_waiting : 0;
  return std::clamp<std::uint64_t>(cost, least, UINT32_MAX);
}

bool may_exceed_estimate(Function& item) {
  DominatorTree dominators(item);
  LoopInfo loops(dominators);
  Evolution evolution(item, dominators, loops);
  const auto is_long_loop = [&](const Loop* loop) {
    const unsigned most_rounds = evolution->getSmallConstantMaxTripCount(loop);
    return most_rounds == 0 || most_rounds > assumed_trip_count ||
           loop->getLoopDepth() > deepest_counted_loop;
  };
  const auto is_long_copy = [](const Instruction& instruction) {
    const auto* copy = dyn_cast<MemIntrinsic>(&instruction);
    const auto* bytes = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
    return copy && (!bytes || bytes->getZExtValue() > assumed_trip_count);
  };
  ReversePostOrderTraversal<Function*> order(&item);
  return any_of(loops.getLoopsInPreorder(), is_long_loop) ||
         any_of(instructions(item), is_long_copy) ||
         containsIrreducibleCFG<const BasicBlock*>(order, loops);
}

} // namespace cliffless
