// The steps from which tile_simd.cpp and tile_simt.cpp build their schedules.
#pragma once

#include "compiler/nests/loop_nest.hpp"

namespace cliffless {

/// Whether work-items may run in lockstep, and whether one may run twice if its stores do not.
bool can_schedule(const LoopNest& nest);

/// Replaces the tiling's whole dimension by `offset` in the current tile. `offset` must have been
/// computed at the nest's start, by `builder`.
void enter_tile(LoopNest& nest, const Tiling& tiling, llvm::IRBuilderBase& builder,
                llvm::Value* offset);

/// Cuts a dimension into tiles, and gives the dimension within a tile.
std::pair<Tiling, Dimension> strip_mine(LoopNest& nest, Dimension dimension, std::uint64_t size);

/// Two unsigned values in a block that all work-items reach. `least` comes later, and stands for
/// the least `own` among those that are jammed.
struct JammedMinimum {
  llvm::Instruction *own, *least;
};

/// Unroll-and-jam: one call of the body runs all the work-items along a short dimension.
void jam(LoopNest& nest, Dimension dimension, llvm::ArrayRef<JammedMinimum> minima = {});

/// Turns a dimension into a loop from `from` to the body's end. Nothing before `from` may depend on
/// it.
void serialize(LoopNest& nest, Dimension dimension, llvm::BasicBlock::iterator from);

} // namespace cliffless
