#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::cuda {

/// The GPUs of the installed driver, which are never destroyed, and why any cannot be used.
DeviceList find_devices(const Settings& settings);
/// The same for the driver in `library`. `libdevice` is a file, or empty.
DeviceList find_devices(const std::string& library, const std::string& libdevice);

/// Looks for NVIDIA's math library where CUDA toolkits put it. Empty if there is none.
std::string find_libdevice(const Settings::Environment& environment);

} // namespace cliffless::cuda
