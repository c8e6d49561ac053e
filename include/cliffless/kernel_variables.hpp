// The mutable variables that a kernel may name. The plug-in knows each by the type of a member.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cliffless {

/// In a kernel, a variable that has this member lies in the work-group's local memory.
template <typename T> struct GroupStatic {
  T value;
};

/// In a kernel, a variable that has this member is the device's own copy of the host's. It is the
/// last member, and as long as the variable is aligned, so it ends where the variable does.
template <std::size_t Alignment> struct DeviceGlobalSlot {
  /// The last is the runtime's own, and accessed atomically.
  std::uint64_t words[(Alignment + 7) / 8] = {};
};

/// A value that a kernel is given for each device: the address of its copy of this variable, or if
/// that is null its architecture. The plug-in writes this layout.
struct DeviceValue {
  const void* variable;
  std::uint64_t bytes, alignment;
};

} // namespace cliffless
