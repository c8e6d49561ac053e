// How a SIMT device cuts a launch into blocks and grids, as launch_plan.hpp describes.
#pragma once

#include "devices/common.hpp"

#include <string>

namespace cliffless {

/// Threads in a block, or blocks in a grid.
using Block = std::array<std::uint32_t, 3>;

inline std::uint32_t volume(const Block& block) { return block[0] * block[1] * block[2]; }

/// What a device allows one kernel.
struct BlockLimits {
  std::string kernel_name;
  Block largest;
  std::uint32_t threads;
  std::uint64_t local_bytes;
};

/// Throws if the kernel cannot run with this geometry.
Block block_for(const LaunchPlan& plan, const Geometry& geometry, const BlockLimits& limits);

/// How much local memory to give each block, once block_for() has accepted the launch.
std::uint64_t local_bytes_for(const LaunchPlan& plan, const Geometry& geometry,
                              const BlockLimits& limits);

/// Calls `start` with each grid of a launch with a block for each tile, and sets `first_tile` to
/// match.
void for_each_grid(LaunchArguments& arguments, const std::array<std::uint64_t, 3>& largest,
                   const auto& start) {
  if (tile_count(arguments) == 0) return;
  const auto& tiles = arguments.tiles;
  auto& first = arguments.first_tile;
  const auto blocks = [&](unsigned axis) {
    return std::uint32_t(std::min(tiles[axis] - first[axis], largest[axis]));
  };
  for (first[2] = 0; first[2] < tiles[2]; first[2] += largest[2])
    for (first[1] = 0; first[1] < tiles[1]; first[1] += largest[1])
      for (first[0] = 0; first[0] < tiles[0]; first[0] += largest[0])
        start(Block{blocks(0), blocks(1), blocks(2)});
}

/// The one row of blocks of a launch whose blocks share out the tiles.
struct ReductionGrid {
  /// `resident` blocks fill the device.
  ReductionGrid(const LaunchPlan& plan, const LaunchArguments& arguments, std::uint64_t resident);

  /// Calls `start` with the grid, and before that for the kernel's setup if it has one.
  void launch(const LaunchPlan& plan, LaunchArguments& arguments, const auto& start) const {
    for (const bool is_setup : {true, false}) {
      arguments.is_setup = is_setup;
      if (plan.has_setup || !is_setup) start(Block{blocks, 1, 1});
    }
  }

  std::uint32_t blocks;
  std::size_t memory_bytes; ///< For LaunchArguments::reduction_memory.
};

} // namespace cliffless
