#pragma once

#include "devices/device.hpp"

#include <sycl/detail/kernel_entry.hpp>

namespace cliffless {

/// A hierarchical kernel comes with one thread for each group. If it gains from one for each
/// work-item, this changes the geometry, and returns the kernel to launch with that.
KernelImage& spread_if_worthwhile(KernelImage& kernel, const sycl::detail::KernelLaunch& launch,
                                  const Device& device, Geometry& geometry);

} // namespace cliffless
