#pragma once

#include "devices/cuda/context.hpp"
#include "devices/device.hpp"

namespace cliffless::cuda {

/// Null if the GPU or its driver cannot map host memory in the place of device memory.
std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context, DeviceHandle device);

} // namespace cliffless::cuda
