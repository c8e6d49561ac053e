#include "memory/interleaving/slabs.hpp"

#include "jit/pointees.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::interleaving {
namespace {

void add(Uses& uses, AddressRange bytes, bool writes, bool bypasses_cache) {
  (writes ? uses.written : uses.read).push_back(bytes);
  if (!bypasses_cache) uses.cached.push_back(bytes);
}

void coalesce(Uses& uses) {
  for (Ranges* ranges : {&uses.read, &uses.written, &uses.cached}) interleaving::coalesce(*ranges);
}

} // namespace

void coalesce(Ranges& ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::size_t count = 0;
  for (const AddressRange range : ranges) {
    if (range.empty()) continue;
    if (count > 0 && range.begin <= ranges[count - 1].end)
      ranges[count - 1].end = std::max(ranges[count - 1].end, range.end);
    else
      ranges[count++] = range;
  }
  ranges.truncate(count);
}

std::uint64_t size_of(const Ranges& ranges) {
  std::uint64_t size = 0;
  for (const AddressRange range : ranges) size += range.size();
  return size;
}

std::optional<Slicer> Slicer::of(const LaunchView& launch) {
  const Signature& signature = launch.signature;
  const std::optional<TileIds> ids = TileIds::of(launch.plan, launch.values.geometry);
  if (!ids || signature.fusion.obstacle >= FusionObstacle::unknown_memory) return std::nullopt;

  Slicer slicer(launch, *ids);
  std::vector<Interval> bounds(signature.addresses.formulas.size());
  evaluate_bounds(signature.addresses.formulas, launch.values, bounds);
  for (const auto& [pointer, pointee] :
       llvm::zip_equal(signature.reach.pointers, launch.pointees)) {
    if (pointer.in_reduction) {
      slicer.of_reductions.push_back({pointee, pointer.written});
      continue;
    }
    const auto accesses = std::ranges::equal_range(signature.addresses.accesses, pointer.offset, {},
                                                   &Addresses::Access::pointer);
    if (accesses.empty()) return std::nullopt;
    const bool bypasses_cache = launch.plan.has_streaming_stores && !pointer.read;
    for (const Addresses::Access& access : accesses) {
      const AddressRange bytes = bytes_of(access, bounds).within(pointee);
      if (bytes.empty() || bounds[access.condition] == Interval{0, 0}) continue;
      slicer.accesses_.push_back({&access, bytes, bypasses_cache});
      add(slicer.whole, bytes, access.writes, bypasses_cache);
    }
  }
  coalesce(slicer.whole);
  return slicer;
}

double Slicer::planning_ns() const {
  return double(200 + 10 * launch_.signature.addresses.formulas.size() + 60 * accesses_.size());
}

/// Bounds the accesses of boxes of work-items.
///
/// At a periodic border, one interval for both neighbours spans the whole array. So a box is halved
/// while an access is wide in it that is narrow in the middle of the range.
class Slicer::Bounder {
public:
  Bounder(const Slicer& slicer, const IdBox& middle)
      : slicer_(slicer), bounds_(slicer.launch_.signature.addresses.formulas.size()) {
    const Ranges typical = bytes_in(middle);
    for (const auto& [access, bytes] : llvm::zip(slicer.accesses_, typical)) {
      const std::size_t all = access.bytes.size();
      wide_sizes_.push_back(bytes.size() < all / 4 ? all / 2 : SIZE_MAX);
    }
  }

  void add_box(const IdBox& box, Uses& uses) { refine(box, bytes_in(box), uses); }

private:
  /// One range for each access.
  Ranges bytes_in(const IdBox& box) {
    evaluate_bounds(slicer_.launch_.signature.addresses.formulas, slicer_.launch_.values, box,
                    bounds_);
    Ranges ranges;
    for (const Access& access : slicer_.accesses_)
      ranges.push_back(bytes_of(*access.access, bounds_).within(access.bytes));
    return ranges;
  }

  bool is_wide(const Ranges& ranges) const {
    return !std::ranges::equal(ranges, wide_sizes_, std::less(), &AddressRange::size);
  }

  void refine(const IdBox& box, const Ranges& ranges, Uses& uses) {
    if (const auto halves = is_wide(ranges) ? slicer_.ids_.halves_of(box) : std::nullopt) {
      const Ranges low = bytes_in(halves->front()), high = bytes_in(halves->back());
      if (!is_wide(low) || !is_wide(high)) {
        refine(halves->front(), low, uses);
        return refine(halves->back(), high, uses);
      }
    }
    for (const auto& [access, bytes] : llvm::zip(slicer_.accesses_, ranges))
      add(uses, bytes, access.access->writes, access.bypasses_cache);
  }

  const Slicer& slicer_;
  std::vector<Interval> bounds_;
  std::vector<std::size_t> wide_sizes_;
};

std::vector<Slab> Slicer::cut(std::uint32_t count) const {
  const auto [row, rows, planes] = ids_.tiles();
  const std::uint64_t tiles = row * rows * planes, pieces = launch_.reduction_pieces;
  // Whole planes or rows have the tightest bounds.
  const std::uint64_t unit = pieces > 0               ? 1
                             : planes >= count        ? row * rows
                             : rows * planes >= count ? row
                                                      : 1;
  const std::uint64_t units = pieces > 0 ? pieces : tiles / unit;
  count = std::min<std::uint64_t>(count, units);

  std::vector<Slab> slabs;
  slabs.reserve(count);
  for (std::uint32_t i = 0; i < count; ++i)
    slabs.push_back(
        {share_start(units, count, i) * unit, share_start(units, count, i + 1) * unit, {}});
  const auto boxes_of = [&](const Slab& slab) {
    if (pieces == 0) return ids_.boxes_of(slab.first, slab.end);
    return ids_.boxes_of(share_start(tiles, pieces, slab.first),
                         share_start(tiles, pieces, slab.end));
  };
  Bounder bounder(*this, boxes_of(slabs[count / 2]).front());
  for (Slab& slab : slabs) {
    for (const IdBox& box : boxes_of(slab)) bounder.add_box(box, slab.uses);
    coalesce(slab.uses);
  }
  return slabs;
}

} // namespace cliffless::interleaving
