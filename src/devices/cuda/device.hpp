#pragma once

#include "devices/device.hpp"

namespace cliffless::cuda {

/// The GPUs of the driver in `library`, which are never destroyed, and why any cannot be used.
/// `libdevice` is a file, or empty.
DeviceList find_devices(const std::string& library, const std::string& libdevice);

} // namespace cliffless::cuda
