#include "runtime/submission/launch_checks.hpp"

#include "runtime/buffers/accessor.hpp"
#include "runtime/platforms.hpp"
#include "support/other_target.hpp"

#include <bit>

namespace cliffless {
namespace {

using std::to_string;
using sycl::errc;
using sycl::detail::KernelKind;
using sycl::detail::KernelLaunch;

[[noreturn]] void refuse(const KernelLaunch& launch, errc code, const std::string& reason) {
  throw sycl::exception(code, std::string("cannot launch the kernel ") + launch.image->name + ": " +
                                  reason);
}

template <typename Numbers> std::string listed(const Numbers& numbers) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : ", ") + to_string(number);
  return "{" + text + "}";
}

/// In the order in which the program wrote them.
template <typename Axes> std::string shown(const Axes& axes, int dimensions) {
  return listed(std::vector(std::rend(axes) - dimensions, std::rend(axes)));
}

/// Nothing if it overflows ptrdiff_t.
template <typename Axes> std::optional<std::uint64_t> volume_of(const Axes& axes) {
  if (std::ranges::count(axes, 0U) > 0) return 0;
  std::int64_t volume = 1;
  for (const std::uint64_t size : axes)
    if (__builtin_mul_overflow(volume, size, &volume)) return std::nullopt;
  return volume;
}

template <typename Axes> bool fits(const Axes& group, const DeviceProperties& device) {
  return volume_of(group).value_or(UINT64_MAX) <= device.max_work_group_size &&
         std::ranges::equal(group, device.max_work_item_sizes, std::less_equal<std::uint64_t>());
}

std::string group_limits(const DeviceProperties& device, int dimensions) {
  return "the device's limits, " + shown(device.max_work_item_sizes, dimensions) + " and " +
         to_string(device.max_work_group_size) + " work-items in all";
}

std::optional<int> missing_aspect(const KernelImage& kernel, const Device& device) {
  for (std::uint64_t rest = kernel.aspects; rest != 0; rest &= rest - 1)
    if (const int number = std::countr_zero(rest); !has_aspect(device, sycl::aspect{number}))
      return number;
  return std::nullopt;
}

bool offers_sub_group_size(const KernelImage& kernel, const DeviceProperties& device) {
  return kernel.sub_group_size == 0 ||
         std::ranges::count(device.sub_group_sizes, kernel.sub_group_size) > 0;
}

template <typename Axes> void check_signs(const KernelLaunch& launch, const Axes& axes) {
  std::array<std::int64_t, 3> sizes{};
  std::ranges::copy(axes, sizes.begin());
  if (std::ranges::min(sizes) < 0)
    refuse(launch, errc::nd_range,
           "the range " + shown(sizes, launch.dimensions) + " was made from a negative number");
}

void check_aspects(const KernelLaunch& launch, const Device& device) {
  const std::optional<int> number = missing_aspect(*launch.image, device);
  if (number == other_target_aspect)
    refuse(launch, errc::kernel_not_supported,
           "it does nothing unless another target's macro is defined, and kernels are built with "
           "__SPIR__");
  if (number)
    refuse(launch, errc::kernel_not_supported,
           "the device lacks aspect " + to_string(*number) + ", which its device_has requires");
}

void check_sub_group_size(const KernelLaunch& launch, const DeviceProperties& device) {
  const std::uint32_t required = launch.image->sub_group_size;
  if (!offers_sub_group_size(*launch.image, device))
    refuse(launch, errc::kernel_not_supported,
           "it requires sub-groups of " + to_string(required) + ", and the device offers " +
               listed(device.sub_group_sizes));
}

void check_required_group_size(const KernelLaunch& launch, const DeviceProperties& device) {
  if (launch.image->work_group_size[0] == 0) return;
  std::array<std::uint64_t, 3> required{};
  std::ranges::transform(launch.image->work_group_size, required.begin(),
                         [](std::uint32_t size) { return std::max(size, 1U); });
  int dimensions = 3;
  while (dimensions > launch.dimensions && required[dimensions - 1] == 1) --dimensions;

  if (!fits(required, device))
    refuse(launch, errc::kernel_not_supported,
           "its required work-group size " + shown(required, dimensions) + " exceeds " +
               group_limits(device, dimensions));
  if (!std::ranges::equal(required, launch.group_size))
    refuse(launch, errc::nd_range,
           "it requires the work-group size " + shown(required, dimensions) + ", not " +
               shown(launch.group_size, launch.dimensions));
}

void check_groups(const KernelLaunch& launch, const DeviceProperties& device) {
  const auto group = [&] {
    return "the work-group size " + shown(launch.group_size, launch.dimensions);
  };
  const auto& [global, local, local_bytes] = launch.geometry;
  if (!fits(launch.group_size, device))
    refuse(launch, errc::nd_range, group() + " exceeds " + group_limits(device, launch.dimensions));
  if (volume_of(global) == 0U) return;
  for (int axis = 0; axis < 3; ++axis)
    if (launch.group_size[axis] == 0 || global[axis] % local[axis] != 0)
      refuse(launch, errc::nd_range,
             group() + " does not divide the global range " + shown(global, launch.dimensions));
}

} // namespace

bool supports(const Device& device, const KernelImage& kernel) {
  return !missing_aspect(kernel, device) && offers_sub_group_size(kernel, device.properties()) &&
         fits(kernel.work_group_size, device.properties());
}

Geometry checked_geometry(const KernelLaunch& launch, std::size_t local_bytes,
                          const Device& target) {
  const DeviceProperties& device = target.properties();
  Geometry geometry = launch.geometry;
  const bool has_groups =
      launch.kind == KernelKind::nd_range || launch.kind == KernelKind::hierarchical;
  // A kernel that the device cannot run says so, whatever else is wrong with the launch.
  check_aspects(launch, target);
  check_sub_group_size(launch, device);
  if (has_groups) check_required_group_size(launch, device);
  check_signs(launch, geometry.global);
  if (has_groups) check_signs(launch, launch.group_size);
  if (!volume_of(geometry.global))
    refuse(launch, errc::nd_range,
           "the range " + shown(geometry.global, launch.dimensions) +
               " has more work-items than ptrdiff_t can count");

  if (!has_groups) {
    if (local_bytes > 0 &&
        has_local_accessor({static_cast<const std::byte*>(launch.closure), launch.closure_size}))
      refuse(launch, errc::kernel_argument, "it uses a local accessor, but has no nd_range");
    return geometry;
  }

  check_groups(launch, device);
  if (local_bytes > device.local_memory_bytes)
    refuse(launch, errc::memory_allocation,
           "its local accessors need " + to_string(local_bytes) + " bytes, and the device has " +
               to_string(device.local_memory_bytes));
  geometry.local_bytes = local_bytes;
  // An empty range may come with empty groups.
  for (std::uint64_t& size : geometry.local) size = std::max<std::uint64_t>(size, 1);
  return geometry;
}

void choose_work_groups(Geometry& geometry, const Device& device) {
  // A GPU has registers for this many, whatever the kernel.
  constexpr std::uint64_t most_items = 256;
  std::uint64_t size = std::min<std::uint64_t>(most_items, device.properties().max_work_group_size);
  while (geometry.global[0] % size != 0) --size;
  std::ranges::copy(std::array<std::uint64_t, 3>{size, 1, 1}, geometry.local);
}

} // namespace cliffless
