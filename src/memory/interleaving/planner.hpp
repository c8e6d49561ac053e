// Decides which consecutive launches run tile by tile, and how. It needs no device.
#pragma once

#include "memory/interleaving/slabs.hpp"

namespace cliffless::interleaving {

struct Policy {
  unsigned threads = 1;
  std::uint64_t cache_bytes = 0; ///< Of the last level.
  bool is_eager = false;         ///< Whatever is right is done, whether it gains or not.
};

struct Plan {
  /// For the longest run of two or more launches, from the first on, that gains. It has no forms.
  std::optional<TileSchedule> schedule{};
  /// So many runs of the launches would pay for a plan with smaller slabs.
  std::uint64_t runs_for_next = UINT64_MAX;
};

/// Takes a small share of the time of so many runs of the launches.
Plan plan(std::span<const LaunchView> launches, const Policy& policy, std::uint64_t runs);

} // namespace cliffless::interleaving
