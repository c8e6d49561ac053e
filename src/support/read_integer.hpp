#pragma once

#include <cstddef>
#include <cstdint>

namespace cliffless {

/// An aligned integer of 1, 2, 4 or 8 bytes, which another thread may be writing.
[[gnu::no_sanitize("thread")]] inline std::uint64_t read_integer(const void* address,
                                                                 std::size_t bytes) {
  switch (bytes) {
  case 1: return *static_cast<const volatile std::uint8_t*>(address);
  case 2: return *static_cast<const volatile std::uint16_t*>(address);
  case 4: return *static_cast<const volatile std::uint32_t*>(address);
  default: return *static_cast<const volatile std::uint64_t*>(address);
  }
}

} // namespace cliffless
