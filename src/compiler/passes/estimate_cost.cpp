// Counts a work-item's instructions, roughly. The runtime sizes its threads' shares by that.
#include "compiler/analysis/accesses.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {

constexpr std::uint64_t assumed_trip_count = 256;
/// A kernel that may wait for the host is never so cheap that the submitting thread runs it.
constexpr std::uint64_t least_cost_of_waiting = 1 << 17;

std::uint32_t estimate_cost(Function& item) {
  const LoopInfo loops{DominatorTree(item)};
  std::uint64_t cost = 0;
  for (Instruction& instruction : instructions(item)) {
    std::uint64_t weight = instruction.isAtomic() || is_math_call(instruction) ? 30 : 1;
    const unsigned depth = std::min(3U, loops.getLoopDepth(instruction.getParent()));
    for (unsigned level = 0; level < depth; ++level) weight *= assumed_trip_count;
    cost += weight;
  }
  const std::uint64_t least = find_spin_wait(item, loops) ? least_cost_of_waiting : 0;
  return std::clamp<std::uint64_t>(cost, least, UINT32_MAX);
}

} // namespace cliffless
