#pragma once

#include "compiler/nests/loop_nest.hpp"

namespace cliffless {

/// The work-items that the threads of a SIMT block run together.
struct BlockTile {
  struct Side {
    Tiling tiling;
    llvm::Value* offset;   ///< Of the body's work-item in the tile.
    unsigned adjacent = 1; ///< So many neighbours will be jammed into one thread.
  };

  /// One side for a block of rows, and two for a tile of a product. Lanes lie along the first.
  llvm::SmallVector<Side, 2> sides;
  Dimension thread;
  /// The registers that a thread can spare for what it fetches ahead.
  unsigned spare_words;
  /// How far a chunk may be unrolled, so that local memory is read ahead of its use.
  unsigned unrolled_instructions;
};

/// Lets the block's threads move the operands of its loops through local memory. The sides'
/// dimensions must still be whole. Returns whether any loop had such operands.
bool stage_operands(LoopNest& nest, const BlockTile& tile);

} // namespace cliffless
