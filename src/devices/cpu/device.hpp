#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::cpu {

/// The host's cores as one device, which is never destroyed. Its threads start with its first
/// stream.
DeviceList find_devices(const Settings& settings);

inline constexpr std::size_t local_memory_bytes = 256 * kibibyte;

TargetDescription host_target(SimdLevel limit);

DeviceProperties host_properties(unsigned threads);

} // namespace cliffless::cpu
