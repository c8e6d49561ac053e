#pragma once

#include "devices/device.hpp"

#include <sycl/detail/kernel_entry.hpp>

namespace cliffless {

/// The geometry with which a device can run this launch, or the specification's exception.
Geometry checked_geometry(const sycl::detail::KernelLaunch& launch, std::size_t local_bytes,
                          const Device& device);

/// Divides a launch without an nd_range into work-groups, for a kernel that asks for its group or
/// its sub-group all the same. DPC++ allows that, and Kokkos's atomics on large types do it.
void choose_work_groups(Geometry& geometry, const Device& device);

/// Whether the device offers all that the kernel's attributes require.
bool supports(const Device& device, const KernelImage& kernel);

} // namespace cliffless
