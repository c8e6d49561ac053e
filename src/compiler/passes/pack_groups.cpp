// Lets work-groups that are smaller than a warp share a block, so that no thread of a warp idles.
//
//   a block of 16 threads for each group     =>     a block of 64 threads for four groups
//   group = block, local id = thread                group = position / 16, local id = position % 16
//
// The kernel must have no barrier and no local memory, so its work-items meet only in sub-groups. A
// group's rows must be whole sub-groups. Then each of those is again an aligned run of a block's
// threads, and lies wholly inside the range or outside it. A fence or an atomic operation for the
// work-group now covers more work-items, which is allowed.
//
// Earlier passes move the work-items of a range kernel about, so this comes just before the entry
// point.
#include "compiler/passes/passes.hpp"

#include <llvm/IR/Module.h>

#include <numeric>

using namespace llvm;

namespace cliffless {
namespace {

/// With one warp in each block, a multiprocessor's limit on blocks would leave it half empty.
constexpr unsigned warps_in_block = 2;

bool meets_only_in_sub_groups(const Kernel& kernel) {
  Function& item = *kernel.item;
  return !has_barriers(item) && argument(item, Parameter::local_memory)->use_empty() &&
         argument(item, Parameter::group_scratch)->use_empty() && kernel.plan.state_size == 0 &&
         !kernel.setup && !kernel.after_tiles;
}

} // namespace

void pack_groups(Kernel& kernel) {
  if (!kernel.plan.tile_is_group || kernel.lanes > 1 || kernel.interior) return;
  std::array<std::uint32_t, 3> block{};
  for (unsigned axis = 0; axis < 3; ++axis)
    block[axis] = kernel.facts.local[axis].value.value_or(0);
  const unsigned size = block[0] * block[1] * block[2], warp = kernel.target.threads_in_shared_warp;
  if (size == 0 || size >= warp) return;
  if (!meets_only_in_sub_groups(kernel) ||
      block[0] % module_flag(kernel.module, "cliffless.sub_group_size", 1) != 0)
    return kernel.remark(Pass::axes, false, nullptr,
                         "each work-group leaves a part of a warp idle");

  Function& item = *kernel.item;
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (unsigned axis = 0; axis < 3; ++axis) {
    Argument& position = *argument(item, Parameter::position, axis);
    Value* extent = builder.getInt64(block[axis]);
    Value* local_id = builder.CreateURem(&position, extent);
    position.replaceUsesWithIf(local_id, [&](Use& use) { return use.getUser() != local_id; });
    argument(item, Parameter::group_id, axis)
        ->replaceAllUsesWith(builder.CreateUDiv(&position, extent));
    bound_position(position, kernel.facts.global[axis]);
  }
  const unsigned groups = std::lcm(size, warps_in_block * warp) / size;
  block[0] *= groups;
  kernel.block = block;
  kernel.extents = kernel.facts.global;
  kernel.plan.tile_is_group = false;
  kernel.remark(Pass::axes, true, nullptr, Twine(groups) + " work-groups share a block");
}

} // namespace cliffless
