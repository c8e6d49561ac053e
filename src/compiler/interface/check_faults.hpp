// The contract between a checked kernel, the functions that it calls, and the runtime.
#pragma once

#include <cstdint>

namespace cliffless::check {

/// Memory that a pointer may lead to.
struct Region {
  std::uint64_t start = 0, bytes = 0;
  std::uint64_t freed_at = UINT64_MAX; ///< Launches that are submitted later may not use it.
};

/// Where a pointer's bounds came from.
enum class Origin : std::uint8_t {
  private_memory,
  closure,
  constant,
  reduction,
  local_memory,
  accessor,
  stray_accessor, ///< It is of none of the launch's buffers.
  captured,       ///< A pointer in the closure. If it is in no live region, its bounds are empty.
  loaded,         ///< Any other pointer. It may also be in one of the launch's buffers.
};

/// An origin, and above it an accessor's element size.
using Tag = std::uint64_t;
/// Set for a captured or loaded pointer that is not at the start of its bounds.
inline constexpr Tag interior_bit = 0x80;

constexpr Tag tag_of(Origin origin, std::uint64_t element_size = 0) {
  return element_size << 8 | static_cast<Tag>(origin);
}
constexpr Origin origin_of(Tag tag) { return static_cast<Origin>(tag & 0x7f); }
constexpr std::uint64_t element_size_of(Tag tag) { return tag >> 8; }

struct Bounds {
  std::uint64_t start, bytes;

  constexpr bool hold(std::uint64_t address, std::uint64_t size) const {
    return address - start <= bytes && size <= bytes - (address - start);
  }
};

/// Stands for the work-item in a reduction's own code.
inline constexpr std::uint64_t no_item = UINT64_MAX - 1;

/// A check that failed. Its site says which of the details are set.
struct Fault {
  std::uint64_t site, item;
  struct {
    std::uint64_t address, bytes;
    Bounds bounds;
    Tag tag;
  } access;
  struct {
    std::uint64_t index[3], range[3], rank;
  } subscript;
  struct {
    std::uint64_t arrived, expected;
  } arrivals;
};

/// What has happened at one site in this launch. It starts as zeros.
struct SiteCounters {
  std::uint64_t faults;
  std::uint64_t lowest_item_inverted;
};

/// A fault is logged only if its work-item is the lowest so far at its site, so few are.
inline constexpr std::uint64_t log_capacity = 8192;

/// One launch's view of memory, and its results. All of it lies in the device's memory.
struct Context {
  const Region* allocations; ///< In the order of their addresses.
  std::uint64_t allocation_count;
  /// First what other libraries have allocated on the device, and then the launch's buffers.
  const Bounds* others;
  std::uint64_t foreign_count, other_count;
  std::uint64_t submitted_at;
  SiteCounters* counters; ///< One for each site.
  Fault* log;
  std::uint64_t logged; ///< Those beyond the capacity are lost.
};

/// A checked kernel's closure is this, and then the closure of the program.
struct alignas(128) ClosureHeader {
  Context* context;
  std::uint64_t closure_bytes, local_bytes;
};

} // namespace cliffless::check
