#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::cpu {

/// The host's cores as a device, which is never destroyed. Its threads start with its first stream.
Device& create_device(const Settings& settings);

} // namespace cliffless::cpu
