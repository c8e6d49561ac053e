// Unrolls the short loops of a launch with few threads further, so that more loads are in flight.
//
//   for (i = 0; i < 4096; ++i) sum += a[i][x]     =>     128 rounds of 32 loads and their sums
//
// A GPU hides the latency of a load behind other threads. With too few of those, a loop takes that
// latency once for each round that is left after unrolling. This only sets the count for LLVM's
// unroller, which keeps the order of all operations. It gives up on a loop that writes, as later
// loads might have to wait for that, and on one whose trips are few or unknown.
#include "compiler/analysis/evolution.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned loads_in_flight = 32, least_trips = 64;
/// LLVM unrolls a loop with more loads, or a longer one, about as far as is of use.
constexpr unsigned most_loads = 2, most_instructions = 24;

/// The loads whose addresses wait for no earlier round. None if the loop does not suit.
SmallVector<LoadInst*> independent_loads(const Loop& loop, ScalarEvolution& evolution) {
  SmallVector<LoadInst*> loads;
  if (loop.getNumBlocks() > 1 || loop.getHeader()->size() > most_instructions) return {};
  for (Instruction& instruction : *loop.getHeader()) {
    if (instruction.mayHaveSideEffects()) return {};
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (!load) continue;
    if (!evolution.hasComputableLoopEvolution(evolution.getSCEV(load->getPointerOperand()), &loop))
      return {};
    loads.push_back(load);
  }
  return loads;
}

} // namespace

void overlap_loads(Kernel& kernel) {
  if (kernel.volume >= volume_that_fills_a_gpu || kernel.is_tiled) return;
  DominatorTree dominators(*kernel.item);
  LoopInfo loops(dominators);
  Evolution evolution(*kernel.item, dominators, loops);
  for (Loop* loop : loops.getLoopsInPreorder()) {
    const SmallVector<LoadInst*> loads = independent_loads(*loop, *evolution);
    if (loads.empty() || loads.size() > most_loads ||
        evolution->getSmallConstantTripCount(loop) < least_trips ||
        hasUnrollTransformation(loop) != TM_Unspecified)
      continue;
    addStringMetadataToLoop(loop, "llvm.loop.unroll.count", loads_in_flight / loads.size());
    kernel.remark(
        Pass::interleave, true, loads.front(),
        "with few work-items, the loads of many rounds of this loop are in flight at once");
  }
}

} // namespace cliffless
