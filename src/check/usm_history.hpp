// The program's USM allocations, the live ones and those that it has freed lately.
#pragma once

#include "compiler/interface/check_faults.hpp"
#include "memory/allocations.hpp"
#include "os/lock_order.hpp"

#include <deque>

namespace cliffless::check {

struct UsmRecord {
  Region region;
  MemoryKind kind;
  std::uint64_t number;     ///< Counts the allocations from 1.
  bool is_released = false; ///< It has left quarantine, so its addresses may be reused.

  bool is_freed() const { return region.freed_at != Region().freed_at; }
};

/// Thread-safe.
class UsmHistory {
public:
  void note_allocation(const void* address, std::size_t bytes, MemoryKind kind);
  void note_free(const void* address);
  /// Takes the place of AllocationTable::free. The memory is kept in quarantine for a while, so
  /// that a stale pointer does not lead to a new allocation.
  void quarantine(const Allocation& allocation);

  /// Rises with each change. It is the clock of Region::freed_at.
  std::uint64_t time() const { return time_; }
  /// In the order of their addresses.
  std::vector<Region> regions() const;
  /// The allocation that is closest to an address, if any is within `distance` bytes. One past its
  /// end is at distance 0.
  std::optional<UsmRecord> find(std::uint64_t address, std::uint64_t distance = 0) const;

private:
  mutable os::LeafMutex mutex_;
  std::atomic<std::uint64_t> time_ = 1;
  std::uint64_t allocated_ = 0, quarantined_bytes_ = 0;
  std::map<std::uint64_t, UsmRecord> records_;
  std::deque<Allocation> quarantine_;
  std::deque<UsmRecord> freed_; ///< Those that have entered quarantine, the oldest first.
};

UsmHistory& usm_history();

} // namespace cliffless::check
