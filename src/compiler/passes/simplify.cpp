// LLVM's scalar optimisations, before widening. The lists are short because they run while the
// user waits. Nothing here duplicates or threads branches: that would only make lanes diverge more.
#include "compiler/ir/bound_unrolling.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/math/math.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Widening multiplies the pieces of copies, and compilation slows down with them.
constexpr std::uint64_t most_pieces_to_widen = 512;

void unroll_loops(Kernel& kernel) {
  if (kernel.item->size() == 1) return;
  // A private array that a loop indexes cannot be in a GPU's registers. Widening would multiply the
  // code.
  if (!kernel.target.is_simd()) renew_unrolling_requests(*kernel.item);
  run_passes(
      *kernel.item,
      "bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,"
      "sroa<modify-cfg>,simplifycfg,instcombine<no-verify-fixpoint>,gvn<no-pre;no-load-pre>,dse,"
      "loop-mssa(licm),adce,simplifycfg",
      kernel.target.machine);
}

} // namespace

void normalize_control_flow(Function& function) {
  run_passes(function, "lower-switch,unreachableblockelim,fix-irreducible,loop-simplify,lcssa",
             nullptr);
}

void simplify_loops(Kernel& kernel) {
  Function& item = *kernel.item;
  run_passes(item, "sccp,simplifycfg,instcombine<no-verify-fixpoint>", kernel.target.machine);
  if (item.size() > 1)
    run_passes(item,
               "correlated-propagation,simplifycfg,loop-mssa(loop-rotate,licm),"
               "loop(indvars,loop-deletion)",
               kernel.target.machine);
}

void simplify(Kernel& kernel) {
  Function& item = *kernel.item;
  unroll_loops(kernel);
  if (bind_array_elements(kernel)) {
    simplify_loops(kernel);
    unroll_loops(kernel);
  }
  expand_small_powers(kernel.module, kernel.target, [&](const Instruction& power) {
    kernel.remark(Pass::math, true, &power, "this power is computed by products");
  });
  kernel.plan.item_cost = estimate_cost(item);
  kernel.plan.may_run_long = may_exceed_estimate(item);

  if (!kernel.disabled.contains(Pass::math)) inline_math(kernel.module, kernel.target);
  inline_everything(kernel.module);
  expand_copies(item, kernel.target.has_vector_lanes ? most_pieces_to_widen : UINT64_MAX);
  run_passes(item,
             "scalarizer<load-store>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>",
             kernel.target.machine);
  if (kernel.target.has_vector_lanes && !kernel.disabled.contains(Pass::widen)) split_loads(item);
  normalize_control_flow(item);
}

} // namespace cliffless
