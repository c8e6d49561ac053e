// Which work-items a run of a CPU launch's tiles holds.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "jit/formulas.hpp"

#include <llvm/ADT/SmallVector.h>

namespace cliffless::interleaving {

class TileIds {
public:
  /// Nothing if the range is empty, or the plan does not say which tile runs a work-item.
  static std::optional<TileIds> of(const LaunchPlan& plan, const Geometry& geometry);

  const std::array<std::uint64_t, 3>& tiles() const { return arguments_.tiles; }

  /// Boxes that hold every work-item of the tiles [first, end), and few others.
  llvm::SmallVector<IdBox, 4> boxes_of(std::uint64_t first, std::uint64_t end) const;
  /// Cuts a box across the axis that is walked last. Nothing for a single work-item.
  std::optional<std::array<IdBox, 2>> halves_of(const IdBox& box) const;

private:
  TileIds(const LaunchPlan& plan, const Geometry& geometry);

  std::uint64_t position_of(std::uint64_t tile, std::uint64_t shift) const;
  void cover(Interval cells, unsigned rank, IdBox box, llvm::SmallVector<IdBox, 4>& boxes) const;

  LaunchPlan plan_;
  LaunchArguments arguments_;
  /// The code walks cells, which are work-items or work-groups. These two are in the plan's order.
  std::array<std::int64_t, 3> cell_size_{}, cell_stride_{};
};

} // namespace cliffless::interleaving
