// How consecutive launches may run tile by tile, with the effect of running one after another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cliffless {

class Executable;

/// Where a piece starts, when `total` things are shared out evenly.
constexpr std::uint64_t share_start(std::uint64_t total, std::uint32_t pieces,
                                    std::uint32_t piece) {
  return total / pieces * piece + total % pieces * piece / pieces;
}

/// Each slab must run once, and after its predecessors. The reductions are delivered after all
/// slabs, in the order of their launches.
struct TileSchedule {
  using SlabIndex = std::uint32_t;

  /// A run of one launch's tiles, or of its pieces if it has reductions.
  struct Slab {
    std::uint64_t first, end;
    std::uint32_t launch;
    std::uint32_t first_predecessor = 0, predecessor_count = 0;
  };

  /// They all belong to earlier launches.
  std::span<const SlabIndex> predecessors_of(SlabIndex slab) const {
    return std::span(predecessors)
        .subspan(slabs[slab].first_predecessor, slabs[slab].predecessor_count);
  }

  std::size_t launch_count = 0;
  /// For each launch, the form of its executable whose tiles the slabs count.
  std::vector<const Executable*> forms;
  std::vector<Slab> slabs; ///< Launch after launch.
  std::vector<SlabIndex> predecessors;
  /// All slabs. A thread takes a stretch of these, and before each runs what that still waits for.
  std::vector<SlabIndex> order;
};

} // namespace cliffless
