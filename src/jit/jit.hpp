// From a kernel's image and a launch to code that a device can run.
#pragma once

#include "devices/device.hpp"
#include "jit/allocation_finder.hpp"

namespace cliffless {

/// The variant of a kernel that suits this launch: from memory, from the disk cache or newly
/// compiled. Thread-safe. A hit in memory allocates nothing and waits for no compilation.
const Executable& executable_for(Device& device, KernelImage& image,
                                 std::span<const std::byte> closure, const Geometry& geometry,
                                 const AllocationFinder& allocations);

/// Both live as long as the process.
const PreparedKernel& prepared_kernel_of(KernelImage& image);
const Signature& signature_of(KernelImage& image);

} // namespace cliffless
