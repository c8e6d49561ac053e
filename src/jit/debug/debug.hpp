// CLIFFLESS_DEBUG=1: CPU kernels that are not optimised, and run one work-item at a time.
#pragma once

#include "devices/device.hpp"

namespace cliffless::debug {

/// Takes the place of the JIT, for a device with a SIMD target. Thread-safe.
const Executable& executable_for(const KernelImage& image, std::size_t closure_size);

} // namespace cliffless::debug
