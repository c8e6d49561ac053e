#pragma once

#include "devices/opencl/context.hpp"

namespace cliffless::opencl {

/// What a device lacks that we need, as the end of a sentence. Empty if it is suitable.
std::string unsuitability(const Loader& loader, DeviceHandle handle);

/// It lives as long as the process.
Device& create_device(const Loader& loader, Platform platform, DeviceHandle handle);
/// Of a device that create_device() has made.
const Context& context_of(const Device& device);

} // namespace cliffless::opencl
