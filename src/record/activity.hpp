#pragma once

#include <cstddef>
#include <cstdint>

namespace cliffless::record {

/// What time is spent on. "In" is toward a device, and "out" toward the host.
enum class Activity : std::uint8_t {
  kernel,
  preparation, ///< The part of compilation that a kernel's variants share.
  compilation,
  copy_in,
  copy_out,
  copy_within,
  fill,
  buffer_in, ///< A copy that the program did not ask for by name.
  buffer_out,
  shared_fault, ///< The host touches shared memory that it does not hold.
  shared_upload,
  conversion,   ///< Of records to columns.
  reconversion, ///< Of columns to the layout that the program declared.
};

inline constexpr std::size_t activity_count = static_cast<std::size_t>(Activity::reconversion) + 1;

} // namespace cliffless::record
