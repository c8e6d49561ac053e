#include "runtime/submission/hierarchical.hpp"

#include "check/log.hpp"
#include "jit/derived_image.hpp"
#include "support/arithmetic.hpp"
#include "support/settings.hpp"

namespace cliffless {
namespace {

/// No GPU lets a kernel declare more, whatever it offers to local accessors.
constexpr std::uint64_t most_declared_local_bytes = 48 * kibibyte;

} // namespace

KernelImage& spread_if_worthwhile(KernelImage& kernel, const sycl::detail::KernelLaunch& launch,
                                  const Device& device, Geometry& geometry) {
  // The checker and the debugger follow the kernel as it is written.
  if (check::is_on() || settings().debug) return kernel;
  // Our CPU device does at least as well with whole groups in its lanes.
  if (device.target().model == TargetDescription::Model::simd &&
      settings().passes != PassPolicy::eager)
    return kernel;
  const auto& size = launch.group_size;
  const std::uint64_t items = size[0] * size[1] * size[2];
  const auto& groups = geometry.global;
  if (items < 2 || saturating_product({groups[0], groups[1], groups[2], items}) > PTRDIFF_MAX)
    return kernel;
  for (unsigned axis = 0; axis < 3; ++axis)
    geometry.global[axis] *= geometry.local[axis] = size[axis];
  return with_spread_groups(
      kernel, std::min(device.properties().local_memory_bytes, most_declared_local_bytes));
}

} // namespace cliffless
