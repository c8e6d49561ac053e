// What this machine's processor and memory offer.
#pragma once

#include "devices/device.hpp"
#include "support/settings.hpp"

#include <optional>

namespace cliffless::cpu {

inline constexpr std::size_t local_memory_bytes = std::size_t{256} * 1024;

TargetDescription host_target(SimdLevel limit);

DeviceProperties host_properties(unsigned threads);

/// How many threads can run at once, by the affinity mask and the CPU quota.
unsigned usable_cores();

/// The tightest CPU quota of a process's control groups, rounded up to whole cores. `membership`
/// is a file like /proc/self/cgroup, and `root` a folder like /sys/fs/cgroup.
std::optional<unsigned> quota_in_cores(const std::string& membership, const std::string& root);

/// How many more bytes the process can use before the system has to swap or to kill.
std::uint64_t available_memory();

/// What the tightest memory limit of a process's control groups leaves. As quota_in_cores().
std::optional<std::uint64_t> memory_left(const std::string& membership, const std::string& root);

} // namespace cliffless::cpu
