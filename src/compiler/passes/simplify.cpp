// LLVM's scalar optimisations, before widening. The lists are short because they run while the
// user waits. Nothing here duplicates or threads branches: that would only
// make lanes diverge more.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Widening multiplies the pieces of copies, and compilation slows down with them.
constexpr std::uint64_t most_pieces_to_widen = 512;
/// A loop of unknown length counts as this many rounds.
constexpr std::uint64_t assumed_rounds = 256;
/// A kernel that may wait for the host is never so cheap that the submitting thread runs it.
constexpr std::uint64_t least_cost_of_waiting = 1 << 17;

std::uint32_t estimate_cost(Function& item) {
  const DominatorTree dominators(item);
  const LoopInfo loops(dominators);
  std::uint64_t cost = 0;
  bool may_wait = false;
  for (Instruction& instruction : instructions(item)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    const bool is_slow =
        instruction.isAtomic() || (call && is_math_function(*call->getCalledFunction()));
    std::uint64_t weight = is_slow ? 30 : 1;
    for (unsigned depth = std::min(3U, loops.getLoopDepth(instruction.getParent())); depth > 0;
         --depth)
      weight *= assumed_rounds;
    cost += weight;
    may_wait |= watches_memory(instruction) && loops.getLoopFor(instruction.getParent());
  }
  return std::clamp<std::uint64_t>(cost, may_wait ? least_cost_of_waiting : 0, UINT32_MAX);
}

} // namespace

void normalize_control_flow(Function& function) {
  run_passes(function, "lower-switch,unreachableblockelim,fix-irreducible,loop-simplify,lcssa",
             nullptr);
}

void simplify(Kernel& kernel) {
  Function& item = *kernel.item;
  run_passes(item, "sccp,simplifycfg,instcombine<no-verify-fixpoint>", &kernel.target.machine);
  if (item.size() > 1)
    run_passes(
        item,
        "correlated-propagation,simplifycfg,loop-mssa(loop-rotate,licm),"
        "loop(indvars,loop-deletion),loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>"
        ","
        "sroa<modify-cfg>,simplifycfg,instcombine<no-verify-fixpoint>,gvn<no-pre;no-load-pre>,dse,"
        "loop-mssa(licm),adce,simplifycfg",
        &kernel.target.machine);
  kernel.plan.item_cost = estimate_cost(item);

  if (!kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  inline_everything(kernel.module);
  expand_copies(item, kernel.target.has_vector_lanes ? most_pieces_to_widen : UINT64_MAX);
  run_passes(item,
             "scalarizer<load-store>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>",
             &kernel.target.machine);
  normalize_control_flow(item);
}

void lower_math(Kernel& kernel) {
  // Calls that were kept out of the vectors still get the same routines, and so the same bits.
  if (kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  kernel.target.lower_math(kernel.module);
  inline_everything(kernel.module);
}

} // namespace cliffless
