#pragma once

#include "devices/device.hpp"

#include <sycl/detail/kernel_entry.hpp>

namespace cliffless {

/// The geometry with which a device can run this launch, or the specification's exception.
Geometry checked_geometry(const sycl::detail::KernelLaunch& launch, std::size_t local_bytes,
                          const Device& device);

/// Whether the device offers all that the kernel's attributes require.
bool supports(const Device& device, const KernelImage& kernel);

} // namespace cliffless
