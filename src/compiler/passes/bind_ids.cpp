// Chooses the launch's iteration space, and derives every other id from the position in it.
//
// An nd_range kernel whose work-items never cooperate becomes a range kernel, since nothing but its
// ids can tell how they are grouped:
//
//   local_id = position % local_range;  group_id = position / local_range
//
// Otherwise a tile is a work-group:
//
//   local_id = position;  global_id = group_id * local_range + position
#include "compiler/passes/passes.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/CFG.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint8_t group_size_bits = 11;

bool has_loops(const Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

bool needs_groups(const Kernel& kernel) {
  Function& item = *kernel.item;
  if (!kernel.signature.uses_groups) return false;
  return has_barriers(item) || uses_sub_groups(item) || kernel.disabled.contains(Pass::axes) ||
         !argument(item, Parameter::local_memory)->use_empty() ||
         !argument(item, Parameter::group_scratch)->use_empty();
}

/// On a GPU the author of a long-running kernel has chosen how it spreads over the chip. Only
/// narrow accesses gain more from widening than that choice is worth.
bool keeps_authors_block(const Kernel& kernel) {
  Function& item = *kernel.item;
  const auto is_narrow = [](const Instruction* access) { return access_size(*access) < 4; };
  return kernel.signature.uses_groups && !kernel.target.is_simd() && has_loops(item) &&
         none_of(loads_and_stores(item), is_narrow);
}

/// The work-group as a block, if the loop nest is known well enough that a schedule may beat it.
std::optional<std::array<std::uint32_t, 3>> block_of_group(const Facts& facts) {
  std::array<std::uint32_t, 3> block{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    block[axis] = facts.local[axis].value.value_or(0);
    if (block[axis] == 0 || !facts.global[axis].value) return std::nullopt;
  }
  return block[2] <= 64 ? std::optional(block) : std::nullopt;
}

void remark_on_hierarchy(Kernel& kernel) {
  if (module_flag(kernel.module, spread_flag, 0) == 0) return;
  const bool is_spread = module_flag(kernel.module, is_spread_flag, 0) != 0;
  kernel.remark(Pass::axes, is_spread, nullptr,
                is_spread ? "each work-item of the hierarchical kernel has a thread"
                          : "one thread runs each group, as its variables cannot be shared");
}

} // namespace

void bind_ids(Kernel& kernel) {
  remark_on_hierarchy(kernel);
  Function& item = *kernel.item;
  bool by_group = needs_groups(kernel);
  if (!by_group && keeps_authors_block(kernel)) {
    kernel.block = block_of_group(kernel.facts);
    by_group = !kernel.block;
  }
  kernel.plan.tile_is_group = by_group;
  kernel.extents = by_group ? kernel.facts.local : kernel.facts.global;
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());

  Value* linear_id = builder.getInt64(0);
  for (unsigned axis : {2, 1, 0}) {
    Argument* position = argument(item, Parameter::position, axis);
    Argument* size = argument(item, Parameter::local_range, axis);
    Argument* group = argument(item, Parameter::group_id, axis);
    Value* local_id = position;
    if (by_group) {
      kernel.extents[axis].bits = group_size_bits;
      Value* global_id = builder.CreateAdd(builder.CreateMul(group, size, "", true, true), position,
                                           "", true, true);
      position->replaceUsesWithIf(global_id, [&](Use& use) { return use.getUser() != global_id; });
    } else if (kernel.signature.uses_groups) {
      Value* quotient = builder.CreateUDiv(position, size);
      group->replaceAllUsesWith(quotient);
      local_id = builder.CreateURem(position, size);
    }
    argument(item, Parameter::local_id, axis)->replaceAllUsesWith(local_id);
    linear_id = builder.CreateAdd(builder.CreateMul(linear_id, size), local_id);
  }

  // Where sub-groups are SIMD lanes, the lane is a constant vector.
  if (!kernel.target.is_simd() || !uses_sub_groups(item)) {
    const std::uint64_t size = module_flag(kernel.module, "cliffless.sub_group_size", 1);
    argument(item, Parameter::lane)
        ->replaceAllUsesWith(
            builder.CreateTrunc(builder.CreateAnd(linear_id, size - 1), builder.getInt32Ty()));
  }
  erase_dead_code(item);
}

} // namespace cliffless
