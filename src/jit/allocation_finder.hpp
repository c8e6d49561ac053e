#pragma once

#include "support/address_range.hpp"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace cliffless {

struct AllocationExtent {
  std::uintptr_t start = 0;
  std::size_t bytes = 0;

  AddressRange range() const { return {start, start + bytes}; }
  bool contains(std::uintptr_t address) const { return address - start < bytes; }
  bool operator==(const AllocationExtent&) const = default;
};

/// What the runtime tells a launch of memory.
class AllocationFinder {
public:
  /// The allocation that an address is in. One past the end counts.
  virtual std::optional<AllocationExtent> find(const void* address) const = 0;
  /// The first allocation that has a byte at this address or above.
  virtual std::optional<AllocationExtent> first_from(std::uintptr_t address) const = 0;
  /// The integer of 1, 2, 4 or 8 bytes that an allocation holds at an address, if the host can read
  /// it without waiting or moving data. Commands that have not yet run may change it.
  virtual std::optional<std::uint64_t> peek(const void* address, std::size_t bytes) const = 0;

  /// Rises whenever an earlier answer of find() may have become wrong.
  std::uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

protected:
  ~AllocationFinder() = default;

  std::atomic<std::uint64_t> generation_ = 1;
};

} // namespace cliffless
