#include "compiler/passes/choose_lanes.hpp"

#include "compiler/analysis/spin_waits.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Counts through a work-group as one row, and recovers the local ids by division.
void linearize_group(Kernel& kernel) {
  Function& item = *kernel.item;
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Argument* linear = argument(item, Parameter::position);
  const SmallVector<Use*> uses(make_pointer_range(linear->uses()));
  Value* rest = builder.CreateTrunc(linear, builder.getInt32Ty());
  IntegerFact total{1};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::optional<std::uint64_t> known = kernel.extents[axis].value;
    Value* size = known ? builder.getInt32(*known)
                        : builder.CreateTrunc(argument(item, Parameter::local_range, axis),
                                              builder.getInt32Ty());
    Value* id = builder.CreateZExt(builder.CreateURem(rest, size), builder.getInt64Ty());
    rest = builder.CreateUDiv(rest, size);
    if (axis > 0)
      argument(item, Parameter::position, axis)->replaceAllUsesWith(id);
    else
      for (Use* use : uses) use->set(id);
    total.value = total.value && known ? std::optional(*total.value * *known) : std::nullopt;
  }
  total.bits = kernel.extents[0].bits;
  kernel.extents = {total, IntegerFact{1}, IntegerFact{1}};
  kernel.walks_group_linearly = true;
  bound_position(*linear, total);
  // That folds `y * width + x` back into the position.
  run_passes(item, "instcombine<no-verify-fixpoint>", kernel.target.machine);
  normalize_control_flow(item);
}

} // namespace

SmallVector<SharedAccess> shared_accesses(Function& item, const LaneShapes& shapes) {
  SmallVector<SharedAccess> accesses;
  for (Instruction* access : loads_and_stores(item))
    if (!is_private(*address_of(*access)))
      accesses.push_back({access, access_size(*access), likely_stride(shapes, *address_of(*access)),
                          shapes.loops.getLoopFor(access->getParent())});
  return accesses;
}

std::uint64_t private_bytes(const Kernel& kernel) {
  std::uint64_t bytes = kernel.plan.state_size;
  for (Instruction& instruction : instructions(*kernel.item))
    if (auto* array = dyn_cast<AllocaInst>(&instruction))
      bytes += array->getAllocationSize(array->getDataLayout()).value_or(TypeSize::getFixed(0));
  return bytes;
}

void choose_lanes(Kernel& kernel) {
  LaneChoice choice{1};
  if (kernel.is_tiled) {
    if (kernel.lanes == 1) return;
    choice.lanes = kernel.lanes;
  } else if (kernel.target.is_simd() && uses_sub_groups(*kernel.item)) {
    choice.lanes = module_flag(kernel.module, "cliffless.sub_group_size", 1);
    choice.reason = "its sub-groups have one work-item each";
  } else if (kernel.disabled.contains(Pass::widen)) {
    return;
  } else {
    const LaneShapes shapes(*kernel.item, 16);
    choice = kernel.target.is_simd() ? choose_simd_lanes(kernel, shapes)
                                     : choose_simt_lanes(kernel, shapes);
    if (const Instruction* poll = find_spin_wait(*kernel.item, shapes.loops);
        poll && kernel.target.is_simd() && choice.lanes > 1)
      kernel.remark(Pass::widen, true, poll, "no lane waits for another in the loop around this");
  }
  kernel.lanes = choice.lanes;
  kernel.may_change_lanes = choice.is_unsure;
  if (choice.lanes > 1)
    kernel.remark(Pass::widen, true, nullptr, Twine(choice.lanes) + " work-items run as one");
  else
    kernel.remark(Pass::widen, false, choice.where,
                  Twine("work-items run one by one: ") + choice.reason);

  const bool is_one_row = kernel.extents[1].value == 1 && kernel.extents[2].value == 1;
  if (kernel.plan.tile_is_group && kernel.has_tail() && !is_one_row) linearize_group(kernel);
}

} // namespace cliffless
