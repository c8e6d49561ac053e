#include "devices/grid.hpp"

#include "support/error.hpp"

namespace cliffless {
namespace {

/// Large states make a reduction use fewer blocks, not more memory than this.
constexpr std::uint64_t max_reduction_bytes = 256 * mebibyte;

std::string extent_text(const auto& axes) {
  return std::to_string(axes[2]) + " x " + std::to_string(axes[1]) + " x " +
         std::to_string(axes[0]);
}

Block work_group_of(const Geometry& geometry, const BlockLimits& limits) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(Error::Kind::nd_range, "kernel " + limits.kernel_name +
                                           " cannot run in work-groups of " +
                                           extent_text(geometry.local) + ": " + reason);
  };
  Block block{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (geometry.local[axis] > limits.largest[axis])
      refuse("the GPU allows at most " + extent_text(limits.largest));
    block[axis] = geometry.local[axis];
  }
  if (volume(block) > limits.threads)
    refuse("that is " + std::to_string(volume(block)) +
           " work-items, and with the registers and memory that each needs the device allows at "
           "most " +
           std::to_string(limits.threads));
  return block;
}

} // namespace

// In a tree of steps that assumes lockstep, lanes whose results nobody needs often join in. Those
// of the last sub-group then read up to half a sub-group's elements beyond the end, as in Kokkos.
// Kernels with small sub-groups were written for Intel's GPUs, which round local memory up to 1 KiB
// or more. An overrun goes unnoticed there, as that of ggml's softmax does.
std::uint64_t local_bytes_for(const LaunchPlan& plan, const Geometry& geometry,
                              const BlockLimits& limits) {
  if (!plan.may_assume_lockstep && !plan.has_small_sub_groups) return geometry.local_bytes;
  return std::min(geometry.local_bytes + 512 + geometry.local_bytes / 32, limits.local_bytes);
}

Block block_for(const LaunchPlan& plan, const Geometry& geometry, const BlockLimits& limits) {
  if (geometry.local_bytes > limits.local_bytes)
    throw Error(Error::Kind::out_of_memory, "kernel " + limits.kernel_name + " needs " +
                                                std::to_string(geometry.local_bytes) +
                                                " bytes of local memory, but the GPU offers it " +
                                                std::to_string(limits.local_bytes));
  const Block block = plan.tile_is_group ? work_group_of(geometry, limits) : plan.threads;
  return plan.has_flat_blocks ? Block{volume(block), 1, 1} : block;
}

ReductionGrid::ReductionGrid(const LaunchPlan& plan, const LaunchArguments& arguments,
                             std::uint64_t resident) {
  const std::uint64_t stride = round_up(plan.state_size, plan.state_alignment);
  blocks =
      std::max<std::uint64_t>(std::min({tile_count(arguments), resident,
                                        max_reduction_bytes / std::max<std::uint64_t>(stride, 1)}),
                              1);
  memory_bytes = reduction_header + blocks * stride;
}

} // namespace cliffless
