// LLVM's scalar optimisations, before widening and after it. The lists are short because they run
// while the user waits. Nothing before widening duplicates or threads branches: that would only
// make lanes diverge more.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/nvptx/nvptx.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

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

constexpr const char* cleanup = "sroa<modify-cfg>,early-cse,simplifycfg,jump-threading,"
                                "instcombine<no-verify-fixpoint>,simplifycfg";

void polish_for_simd(Kernel& kernel, Function& function) {
  std::string pipeline = std::string(cleanup) + ",loop-mssa(loop-rotate,licm),early-cse<memssa>,";
  if (kernel.lanes == 1 && !kernel.disabled.contains(Pass::widen))
    pipeline += "loop(indvars),loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,";
  run_passes(function, pipeline + "adce", &kernel.machine);
}

void polish_for_simt(Kernel& kernel, Function& function) {
  run_passes(function, cleanup, &kernel.machine);
  expand_moves(function);
  freeze_constant_addresses(function);
  run_passes(function,
             "infer-address-spaces,loop-mssa(loop-rotate,licm),early-cse<memssa>,"
             "infer-alignment,load-store-vectorizer,loop(indvars),loop-unroll<O3>,sroa<modify-cfg>,"
             "instcombine<no-verify-fixpoint>,simplifycfg,adce",
             &kernel.machine);
  freeze_constant_addresses(function); // The code generator infers address spaces again.
  expand_wide_conversions(function);
}

} // namespace

void normalize_control_flow(Function& function) {
  run_passes(function, "lower-switch,unreachableblockelim,fix-irreducible,loop-simplify,lcssa",
             nullptr);
}

void simplify(Kernel& kernel) {
  Function& item = *kernel.item;
  run_passes(item, "sccp,simplifycfg,instcombine<no-verify-fixpoint>", &kernel.machine);
  if (item.size() > 1)
    run_passes(
        item,
        "correlated-propagation,simplifycfg,loop-mssa(loop-rotate,licm),"
        "loop(indvars,loop-deletion),loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>"
        ","
        "sroa<modify-cfg>,simplifycfg,instcombine<no-verify-fixpoint>,gvn<no-pre;no-load-pre>,dse,"
        "loop-mssa(licm),adce,simplifycfg",
        &kernel.machine);
  kernel.plan.item_cost = estimate_cost(item);

  if (!kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  inline_everything(kernel.module);
  expand_copies(item, kernel.is_simd());
  run_passes(item,
             "scalarizer<load-store>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>",
             &kernel.machine);
  normalize_control_flow(item);
}

void polish(Kernel& kernel) {
  // Calls that were kept out of the vectors still get the same routines, and so the same bits.
  if (kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  lower_math(kernel.module, kernel.target);
  inline_everything(kernel.module);
  if (!kernel.is_simd()) place_constants_in_global_memory(kernel.module);
  for (Function& function : kernel.module) {
    if (function.isDeclaration()) continue;
    if (kernel.is_simd())
      polish_for_simd(kernel, function);
    else
      polish_for_simt(kernel, function);
  }
}

} // namespace cliffless
