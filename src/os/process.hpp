// This process, and how much of the machine it may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cliffless::os {

int process_id();
/// The effective one.
unsigned user_id();

bool is_debugger_attached();
/// Whether a page fault on some thread would kill the process, whatever its handler.
bool any_thread_blocks_faults();

/// As `ulimit -v` and `ulimit -f`, in bytes. UINT64_MAX if there is none.
std::uint64_t address_space_limit();
std::uint64_t file_size_limit();

struct MachineMemory {
  std::uint64_t physical, swap; ///< The first is at most the limit of the control groups.
};
MachineMemory machine_memory();
/// How many more bytes the process can use before the system has to swap or to kill.
std::uint64_t available_memory();

/// The tightest limits of a process's control groups and their ancestors, in version 1 or 2.
struct ControlGroups {
  /// Rounded up.
  std::optional<unsigned> quota_in_cores() const;
  std::optional<std::uint64_t> memory_limit() const;
  std::optional<std::uint64_t> memory_left() const;

  std::string membership = "/proc/self/cgroup", root = "/sys/fs/cgroup";
};

} // namespace cliffless::os
