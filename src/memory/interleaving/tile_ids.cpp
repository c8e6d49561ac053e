// Tiles are counted along the rows of the space that the code walks, and merging axes or splitting
// them changes no work-item's place in that count. So a run of tiles is a run of the range's
// work-items, or of its work-groups, counted with the axes in the plan's order.
#include "memory/interleaving/tile_ids.hpp"

#include "devices/common.hpp"
#include "support/arithmetic.hpp"

namespace cliffless::interleaving {
namespace {

/// A run across this many rows, or planes, is rounded out to whole ones.
constexpr std::int64_t many_rows = 8;
constexpr std::uint64_t most_items = std::uint64_t{1} << 48;

} // namespace

std::optional<TileIds> TileIds::of(const LaunchPlan& plan, const Geometry& geometry) {
  const std::uint64_t items = items_of(geometry);
  const bool is_reordered = plan.order != LaunchPlan{}.order;
  if (items == 0 || items > most_items || plan.tile[1] != 1 || plan.tile[2] != 1 ||
      plan.positions_per_item == 0 || (plan.space[0] != 0 && is_reordered))
    return std::nullopt;
  return TileIds(plan, geometry);
}

TileIds::TileIds(const LaunchPlan& plan, const Geometry& geometry)
    : plan_(plan), arguments_(arguments_for(plan, geometry)) {
  std::uint64_t stride = 1;
  for (unsigned rank = 0; rank < 3; ++rank) {
    const unsigned axis = plan.order[rank];
    cell_size_[rank] = plan.tile_is_group ? geometry.local[axis] : 1;
    cell_stride_[rank] = stride;
    stride *= geometry.global[axis] / cell_size_[rank];
  }
}

/// Where in the walked space a tile starts, if it may start up to `shift` early within its row.
std::uint64_t TileIds::position_of(std::uint64_t tile, std::uint64_t shift) const {
  const std::uint64_t in_row = tile % tiles()[0] * plan_.tile[0];
  return tile / tiles()[0] * arguments_.space[0] + in_row - std::min(in_row, shift);
}

llvm::SmallVector<IdBox, 4> TileIds::boxes_of(std::uint64_t first, std::uint64_t end) const {
  Interval cells{std::int64_t(first), std::int64_t(end - 1)};
  if (!plan_.tile_is_group) {
    const std::uint64_t shift = plan_.aligns_rows ? plan_.tile[0] - 1 : 0;
    cells = {std::int64_t(position_of(first, shift) / plan_.positions_per_item),
             std::int64_t((position_of(end, 0) - 1) / plan_.positions_per_item)};
  }
  IdBox whole{};
  for (unsigned axis = 0; axis < 3; ++axis)
    whole[axis] = {0, std::int64_t(arguments_.global[axis] - 1)};
  llvm::SmallVector<IdBox, 4> boxes;
  cover(cells, 2, whole, boxes);
  return boxes;
}

/// Adds the boxes for some cells, which are counted within `box`. That is whole up to this rank.
void TileIds::cover(Interval cells, unsigned rank, IdBox box,
                    llvm::SmallVector<IdBox, 4>& boxes) const {
  const std::int64_t stride = cell_stride_[rank];
  const auto rows = [&](std::int64_t least, std::int64_t greatest) {
    box[plan_.order[rank]] = {least * cell_size_[rank], (greatest + 1) * cell_size_[rank] - 1};
    return box;
  };
  std::int64_t first = cells.least / stride, last = cells.greatest / stride;
  const std::int64_t from = cells.least % stride, to = cells.greatest % stride;
  if (first == last && rank > 0) return cover({from, to}, rank - 1, rows(first, first), boxes);
  if (last - first < many_rows) {
    if (from > 0) {
      cover({from, stride - 1}, rank - 1, rows(first, first), boxes);
      ++first;
    }
    if (to < stride - 1) {
      cover({0, to}, rank - 1, rows(last, last), boxes);
      --last;
    }
  }
  if (first <= last) boxes.push_back(rows(first, last));
}

std::optional<std::array<IdBox, 2>> TileIds::halves_of(const IdBox& box) const {
  for (unsigned rank = 3; rank-- > 0;) {
    const unsigned axis = plan_.order[rank];
    if (box[axis].least == box[axis].greatest) continue;
    std::array halves{box, box};
    halves[0][axis].greatest = (box[axis].least + box[axis].greatest) / 2;
    halves[1][axis].least = halves[0][axis].greatest + 1;
    return halves;
  }
  return std::nullopt;
}

} // namespace cliffless::interleaving
