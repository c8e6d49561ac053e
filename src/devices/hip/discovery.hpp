#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

#include <filesystem>

namespace cliffless::hip {

/// Where to look for ROCm.
struct Installation {
  Settings::Environment environment = environment_variable;
  std::filesystem::path root = "/"; ///< Stands for the root of the file system.
};

/// The GPUs of the installed ROCm, which are never destroyed, and why any cannot be used.
DeviceList find_devices(const Settings& settings);
DeviceList find_devices(const Settings& settings, const Installation& installation);

/// Looks for AMD's math library where ROCm and the distributions put it. Empty if there is none.
std::string find_ocml(const Installation& installation);

} // namespace cliffless::hip
