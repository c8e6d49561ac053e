// Lists the choices in a variant that the JIT may settle by timing its launches.
//
// Which form runs a launch then depends on the clock, so all of them must give the same bits. They
// do, except in the order of reductions and of floating-point atomics, and in what fast math
// allows. A kernel with any of those keeps the cost model's form, so that its runs repeat.
#include "compiler/ir/fast_math.hpp"
#include "compiler/passes/choose_lanes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A longer body has enough independent work, and spills already.
constexpr unsigned most_instructions_to_double = 2000;

bool depends_on_form(const Instruction& instruction) {
  if (const auto* update = dyn_cast<AtomicRMWInst>(&instruction))
    return update->isFloatingPointOperation();
  if (uses_fast_math(instruction)) return true;
  // A loop around it may add floats.
  return isa<AtomicCmpXchgInst>(instruction);
}

bool has_remark(const Kernel& kernel, Pass pass, bool applied) {
  return any_of(kernel.remarks, [&](const Remark& remark) {
    return remark.pass == pass && remark.applied == applied;
  });
}

void list_lane_counts(const Kernel& kernel, Alternatives& open) {
  const Alternatives taken = kernel.facts.alternatives;
  if (kernel.is_tiled || !kernel.may_change_lanes || taken.contains(Alternative::more_lanes))
    return;
  const Function& body = *kernel.bodies().back();
  if (!taken.contains(Alternative::fewer_lanes)) {
    if (kernel.lanes < most_simd_lanes && body.getInstructionCount() <= most_instructions_to_double)
      open.insert(Alternative::more_lanes);
    if (kernel.lanes > fewest_simd_lanes) open.insert(Alternative::fewer_lanes);
  }
  // Straight code on contiguous memory is sure to gain from lanes.
  const bool has_gathers = has_remark(kernel, Pass::widen, false);
  if (kernel.lanes > 1 && (has_gathers || kernel.signature.reach.has_loops ||
                           any_of(instructions(body), std::mem_fn(&Instruction::isAtomic))))
    open.insert(Alternative::scalar);
}

} // namespace

void list_alternatives(Kernel& kernel) {
  for (const AlternativeTraits& traits : all_alternatives)
    if (kernel.facts.alternatives.contains(traits.alternative))
      kernel.remark(pass_without(traits.alternative).value_or(Pass::widen), true, nullptr,
                    "it runs with " + Twine(traits.description) + ", against the cost model");

  // The time of a kernel that waits for the host says nothing of its code.
  if (kernel.plan.state_size > 0 || kernel.plan.awaits_tiling || kernel.signature.reach.may_wait ||
      any_of(kernel.bodies(),
             [](Function* body) { return any_of(instructions(*body), depends_on_form); }))
    return;

  Alternatives& open = kernel.plan.alternatives;
  list_lane_counts(kernel, open);
  for (const AlternativeTraits& traits : all_alternatives) {
    const std::optional<Pass> pass = pass_without(traits.alternative);
    if (pass && pass != Pass::widen && !kernel.disabled.contains(*pass) &&
        has_remark(kernel, *pass, true))
      open.insert(traits.alternative);
  }
}

} // namespace cliffless
