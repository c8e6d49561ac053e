#pragma once

#include "devices/device.hpp"
#include "devices/opencl/api.hpp"

namespace cliffless::opencl {

/// What a device lacks that we need, as the end of a sentence. Empty if it is suitable.
std::string unsuitability(const Loader& loader, DeviceHandle handle);

/// It lives as long as the process.
Device& create_device(const Loader& loader, Platform platform, DeviceHandle handle);

} // namespace cliffless::opencl
