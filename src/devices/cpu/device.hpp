#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::cpu {

/// The host's cores as one device, which is never destroyed. Its threads start with its first
/// stream.
DeviceList find_devices(const Settings& settings);

} // namespace cliffless::cpu
