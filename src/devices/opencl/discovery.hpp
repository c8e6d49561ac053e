#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::opencl {

/// GPUs first. Other devices are there only if CLIFFLESS_DEVICE names opencl.
DeviceList find_devices(const Settings& settings);

} // namespace cliffless::opencl
