// What this machine's processor offers.
#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

namespace cliffless::cpu {

inline constexpr std::size_t local_memory_bytes = 256 * kibibyte;

TargetDescription host_target(SimdLevel limit);

DeviceProperties host_properties(unsigned threads);

} // namespace cliffless::cpu
