// Cuts a launch into slabs, and bounds the memory that each of them uses.
#pragma once

#include "compiler/interface/signature.hpp"
#include "devices/tile_schedule.hpp"
#include "memory/interleaving/tile_ids.hpp"
#include "streams/footprint.hpp"

namespace cliffless::interleaving {

/// All that a schedule depends on, of one launch.
struct LaunchView {
  const Signature& signature;
  const LaunchPlan& plan;
  LaunchValues values;
  std::uint32_t reduction_pieces; ///< As Device::reduction_pieces() gives them.
  /// The allocation of each of Reach::pointers.
  llvm::SmallVector<AddressRange, 8> pointees;
};

using Ranges = llvm::SmallVector<AddressRange, 8>;

/// Sorts them, joins those that meet, and drops the empty ones.
void coalesce(Ranges& ranges);
std::uint64_t size_of(const Ranges& ranges);

/// Bounds on the memory that some work-items use. Each list is coalesced.
struct Uses {
  Ranges read;    ///< Through accesses that do not write.
  Ranges written; ///< It may be read as well.
  Ranges cached;  ///< Of both, what passes through the cache.
};

struct Slab {
  std::uint64_t first, end; ///< As in TileSchedule::Slab.
  Uses uses;
};

/// A launch that can run in slabs. It refers to its view.
class Slicer {
public:
  /// Nothing unless it is certain which memory each run of tiles uses, and that they do nothing
  /// else.
  static std::optional<Slicer> of(const LaunchView& launch);

  /// At most so many, in the order of the tiles.
  std::vector<Slab> cut(std::uint32_t count) const;

  /// About how long it takes to bound a slab, and to find its place in a schedule.
  double planning_ns() const;

  Uses whole;
  Footprint of_reductions; ///< Their variables, and what their combiners read.

private:
  /// An access that the launch may make.
  struct Access {
    const Addresses::Access* access;
    AddressRange bytes;
    bool bypasses_cache;
  };
  class Bounder;

  Slicer(const LaunchView& launch, const TileIds& ids) : launch_(launch), ids_(ids) {}

  const LaunchView& launch_;
  TileIds ids_;
  std::vector<Access> accesses_;
};

} // namespace cliffless::interleaving
