// A launch as a loop nest: a body, and the dimensions of the space in which it runs.
//
// Work-items that do not cooperate may run in any order, side by side or one after the other. Every
// transformation in this folder only chooses such an order. It keeps the operations of a work-item
// and their order, and so the bits.
#pragma once

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/ir/kernel.hpp"

namespace cliffless {

/// In the units of LaunchPlan::item_cost, as measured on CPUs and GPUs alike: a load in a textbook
/// product, an access in a row of a work-item's own, and an element of a transposition.
inline constexpr double cost_of_shared_load = 2, cost_of_scattered_access = 40,
                        cost_of_transposed_element = 200;

/// A parameter of the body that runs from 0 to `extent`.
struct Dimension {
  llvm::Argument* index;
  std::uint64_t extent;

  bool operator==(const Dimension&) const = default;
};

/// A dimension cut into tiles of one size. The last tile is moved back to end with the dimension,
/// so it may repeat some work-items of the one before.
struct Tiling {
  Dimension whole, tiles;
  std::uint64_t size;
  /// The launch writes nothing that it loads, so a repeat stores what its twin does.
  bool is_idempotent;

  /// The index at `offset` in the current tile.
  llvm::Value* index(llvm::IRBuilderBase& builder, llvm::Value* offset) const;
  /// Whether that work-item stores. A repeat must make all its stores or none: a store that it
  /// skipped might be the one that overwrites another.
  llvm::Value* stores(llvm::IRBuilderBase& builder, llvm::Value* offset) const;
};

/// Works on a copy of the kernel's body, which is dropped unless it is committed.
class LoopNest {
public:
  /// Beyond these, transformations may add up to five.
  static constexpr unsigned most_dimensions = 6;

  /// Whether the range is known, and no work-item cooperates with another or waits for it.
  static bool can_hold(const Kernel& kernel);

  explicit LoopNest(Kernel& kernel);
  LoopNest(const LoopNest&) = delete;
  ~LoopNest();

  Kernel& kernel;
  llvm::Function& body;
  /// Fastest first.
  llvm::SmallVector<Dimension> dimensions;

  std::uint64_t volume() const;
  /// How many runs of the body a work-item of the launch has become.
  double share_of_work_item() const;
  /// Where to compute indices: before all that the body has so far.
  llvm::BasicBlock::iterator start() const;

  /// A new slowest dimension.
  Dimension add(std::uint64_t extent);
  /// Removes a dimension. The body uses `index` in its place.
  void replace(Dimension dimension, llvm::Value* index);
  /// Adds the dimension that counts tiles of `size`, which is at most the extent.
  Tiling tile(Dimension dimension, std::uint64_t size);
  /// Makes these the fastest dimensions, in this order.
  void move_to_front(llvm::ArrayRef<Dimension> fastest);

  /// Folds what a transformation has left.
  void simplify();
  /// Makes this the kernel's body and range. Dimensions beyond the second share the third axis.
  void commit();
};

LaneShapes shapes_along(const LoopNest& nest, Dimension dimension);

} // namespace cliffless
