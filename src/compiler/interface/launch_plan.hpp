// The contract between compiled kernels and the back ends that launch them.
//
// A launch is a grid of tiles. A tile is a work-group if the kernel needs its groups, and otherwise
// a box of work-items that the optimizer chose.
//
// Code for a SIMD target exports `cliffless_run` and, with reductions, `cliffless_begin`,
// `cliffless_combine` and `cliffless_finish`. Code for a SIMT target has one kernel,
// `cliffless_run(closure, LaunchArguments)`, with both passed by value, and takes
// Geometry::local_bytes of dynamic shared memory. Each of its blocks runs the tile
// `first_tile + block index`. With reductions, tables or a setup, its grid is instead one row of
// any number of blocks, at least one, which share out all the tiles and deliver the result.
#pragma once

#include "compiler/interface/alternatives.hpp"

#include <cliffless/kernel_image.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace cliffless {

/// How to launch one variant of a kernel. Plain bytes.
struct LaunchPlan {
  /// The axes of the range, in the order in which the code iterates over them.
  std::array<std::uint8_t, 3> order{0, 1, 2};
  /// How many axes, after that reordering, are collapsed into one.
  std::uint8_t merged = 1;
  /// With the axes in their own order and axis 0 fastest, position p of `space` belongs to the
  /// work-item p / positions_per_item of the range. Zero if there is no such rule.
  std::uint32_t positions_per_item = 1;
  /// If not zero, the code is for one range only and walks these extents in its place.
  std::array<std::uint64_t, 3> space{};
  bool tile_is_group = false;
  /// The SIMT kernel takes a pointer to the closure in device memory, as it is too large to pass.
  bool closure_by_address = false;
  /// All threads of a SIMT block lie along its first axis, whatever the shape of the tile.
  bool has_flat_blocks = false;
  bool has_tables = false; ///< Each SIMT block collects atomic updates in local memory.
  bool has_setup = false;  ///< The SIMT kernel must first run with LaunchArguments::is_setup.
  /// The SIMT kernel has a step in local memory without a sub-group barrier before it.
  bool may_assume_lockstep = false;
  bool has_small_sub_groups = false; ///< Each is only a part of a warp.
  /// The SIMD tiles of a row may all start early, by less than one tile.
  bool aligns_rows = false;
  bool has_streaming_stores = false;          ///< Some arrays that it only writes bypass the cache.
  std::array<std::uint32_t, 3> tile{1, 1, 1}; ///< In work-items, unless it is a group.
  std::array<std::uint32_t, 3> threads{1, 1, 1}; ///< Of a SIMT block, unless the tile is a group.
  std::uint32_t state_size = 0;                  ///< Zero without reductions.
  std::uint32_t state_alignment = 1;
  /// A rough count of the instructions that a work-item costs. Loops of unknown length count high.
  std::uint32_t item_cost = 1;
  /// If not zero, the kernel gains several times from tiling or from exact facts, and a work-item
  /// costs about this much without. It has no reductions, so all its variants give the same bits.
  std::uint32_t untuned_cost = 0;
  bool awaits_tiling = false;    ///< The same facts would give faster code with Facts::is_hot.
  bool may_run_long = false;     ///< Nothing proves that a work-item stays within that cost.
  bool may_wait = false;         ///< As Reach::may_wait.
  std::uint64_t stack_bytes = 0; ///< The private arrays of one thread.
  /// Further departures from the cost model that may be faster, and that give the same bits.
  Alternatives alternatives{};

  bool blocks_share_tiles() const { return state_size > 0 || has_tables || has_setup; }
};

/// What compiled code reads of a launch, beside the closure.
struct LaunchArguments {
  bool operator==(const LaunchArguments&) const = default;

  std::array<std::uint64_t, 3> global, local; ///< As in Geometry.
  std::array<std::uint64_t, 3> space;         ///< The global range, reordered and merged.
  std::array<std::uint64_t, 3> tiles;
  std::array<std::uint64_t, 3> first_tile{}; ///< For a grid that takes several SIMT launches.
  /// For SIMT reductions: reduction_header bytes that are zero, and are left zero, then one state
  /// for each block.
  void* reduction_memory = nullptr;
  std::uint64_t is_setup = 0;
};

inline constexpr std::size_t reduction_header = 128;

inline LaunchArguments arguments_for(const LaunchPlan& plan, const Geometry& geometry) {
  LaunchArguments arguments{};
  arguments.space = {1, 1, 1};
  for (unsigned axis = 0; axis < 3; ++axis) {
    arguments.global[axis] = geometry.global[axis];
    arguments.local[axis] = geometry.local[axis];
    const unsigned collapsed = axis < plan.merged ? 0 : axis - plan.merged + 1;
    arguments.space[collapsed] *= geometry.global[plan.order[axis]];
  }
  if (plan.space[0] != 0) arguments.space = plan.space;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t tile = plan.tile_is_group ? geometry.local[axis] : plan.tile[axis];
    const std::uint64_t extent = arguments.space[axis];
    // Most axes need no division, which a tiny launch would notice.
    arguments.tiles[axis] = extent <= tile ? extent != 0 : (extent + tile - 1) / tile;
  }
  return arguments;
}

/// Runs the tiles [first, end), counted with axis 0 fastest, and folds their reductions into
/// `state`. `local_memory` is the calling thread's own, aligned to 128.
using RunFunction = void(const void* closure, const LaunchArguments* arguments, std::uint64_t first,
                         std::uint64_t end, void* local_memory, void* state);

} // namespace cliffless
