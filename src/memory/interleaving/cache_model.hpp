// Estimates how much of the traffic with memory a schedule saves.
#pragma once

#include "memory/interleaving/slabs.hpp"

namespace cliffless::interleaving {

/// The bytes that one thread moves for a stretch in the middle of a schedule.
struct Traffic {
  /// The share of it that the schedule saves.
  double saving() const { return 1 - double(interleaved) / double(std::max(sequential, 1UL)); }

  std::uint64_t sequential = 0, interleaved = 0;
};

/// `slabs` are those of the schedule. `cache_bytes` is what one thread can count on.
Traffic estimate_traffic(const TileSchedule& schedule, std::span<const Slab> slabs,
                         unsigned threads, std::uint64_t cache_bytes);

} // namespace cliffless::interleaving
