// Proves that two accesses meet only in work-items with the same ids.
//
// Let both have the steps k. Then a work-item touches, through either, only the w bytes from
// f + k * id, where f is the lesser start and w reaches to the greater end. Take the axes in the
// order of |k|, each with the n ids that either access has along it. If the windows along the
// earlier axes span c bytes and |k| >= c, the next axis sets n copies of those side by side, which
// span c + |k| * (n - 1). So no two work-items' windows overlap.
//
// An access that has one id along an axis can be said to have any step there.
#include "jit/dependence.hpp"

#include "jit/pointees.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless {
namespace {

/// Beyond this, the range of an access says only that its bounds are unknown.
constexpr std::uint64_t most_known_bytes = std::uint64_t{1} << 44;

/// A pattern along one id, with that id taken apart into rows.
void cut_into_rows(AccessPattern& pattern, std::uint64_t length) {
  pattern.steps[1] = pattern.steps[0] * length;
  pattern.domain[1] = {0, pattern.domain[0].greatest / std::int64_t(length)};
  pattern.domain[0] = {0, std::int64_t(length - 1)};
  pattern.row_length = length;
}

std::optional<AccessPattern> pattern_of(const Addresses::Access& access,
                                        const AffineValues& values) {
  const std::optional<Affine>& address = values[access.address];
  if (!address || access.most_bytes == UINT32_MAX || (!address->has_ids() && address->spread > 0))
    return std::nullopt;
  const auto& factors = address->factors;
  if (std::count(&factors[Affine::local], &factors[Affine::column], 0) != 6) return std::nullopt;
  AccessPattern pattern{address->constant + access.least,
                        address->spread + access.greatest - access.least + access.most_bytes,
                        {factors[0], factors[1], factors[2]},
                        address->domain};
  if (factors[Affine::column] == 0 && factors[Affine::row] == 0) return pattern;
  cut_into_rows(pattern, values.extent(Affine::column));
  pattern.steps[0] += factors[Affine::column];
  pattern.steps[1] += factors[Affine::row];
  return pattern;
}

/// Returns whether both then have the same steps. If either has rows, both have one dimension.
bool match_steps(AccessPattern& a, AccessPattern& b) {
  if (a.row_length == 0 && b.row_length != 0) cut_into_rows(a, b.row_length);
  if (b.row_length == 0 && a.row_length != 0) cut_into_rows(b, a.row_length);
  if (a.row_length != b.row_length) return false;
  for (unsigned axis = 0; axis < 3; ++axis)
    for (auto [one, other] : {std::tie(a, b), std::tie(b, a)})
      if (const auto [id, last] = one.domain[axis]; id == last) {
        one.first += (one.steps[axis] - other.steps[axis]) * id;
        one.steps[axis] = other.steps[axis];
      }
  return a.steps == b.steps;
}

bool meet_only_within_items(AccessPattern a, AccessPattern b) {
  if (!match_steps(a, b)) return false;
  std::array<std::pair<Wide, Wide>, 3> axes;
  for (unsigned axis = 0; axis < 3; ++axis)
    axes[axis] = {std::max(a.steps[axis], -a.steps[axis]),
                  std::max(a.domain[axis].greatest, b.domain[axis].greatest) -
                      std::min(a.domain[axis].least, b.domain[axis].least)};
  std::ranges::sort(axes);
  Wide spanned = std::max(a.first + a.width, b.first + b.width) - std::min(a.first, b.first);
  for (const auto [step, further_ids] : axes) {
    if (further_ids > 0 && step < spanned) return false;
    spanned += step * further_ids;
  }
  return true;
}

/// Less than its range if its work-items are far apart, as in a column of a grid.
std::uint64_t moved_bytes(const ItemAccess& access) {
  constexpr double line_bytes = 64;
  if (!access.pattern) return access.bytes.size();
  double bytes = std::max(double(access.pattern->width), line_bytes);
  for (const auto [least, greatest] : access.pattern->domain) bytes *= double(greatest - least + 1);
  return bytes < double(access.bytes.size()) ? std::uint64_t(bytes) : access.bytes.size();
}

/// The sum of what `bytes_of` gives for each access that overlaps none before it.
std::uint64_t sum_over_arrays(const ItemAccesses& accesses, const auto& bytes_of) {
  std::uint64_t sum = 0;
  for (const ItemAccess& access : accesses)
    if (std::none_of(accesses.data(), &access,
                     [&](const ItemAccess& other) { return other.bytes.overlaps(access.bytes); }))
      sum += bytes_of(access);
  return sum;
}

} // namespace

ItemAccesses item_accesses(const Signature& signature, std::span<const std::byte> closure,
                           const Geometry& geometry, const AllocationFinder& allocations) {
  const Addresses& addresses = signature.addresses;
  const LaunchValues launch{closure, geometry};
  Pointees pointees(addresses, closure, geometry, allocations);
  const AffineValues values(addresses.formulas, launch, pointees.bounds());
  ItemAccesses all;
  for (const Reach::Pointer& pointer : signature.reach.pointers) {
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    const AddressRange anywhere = pointee ? pointee->range() : all_addresses;
    const auto accesses = std::ranges::equal_range(addresses.accesses, pointer.offset, {},
                                                   &Addresses::Access::pointer);
    if (pointer.in_reduction || accesses.empty())
      all.push_back({anywhere, pointer.written, std::nullopt, pointer.in_reduction});
    else
      for (const Addresses::Access& access : accesses)
        if (pointees.bounds()[access.condition] != Interval{0, 0})
          all.push_back({anywhere.within(pointees.bytes_of(access)), access.writes,
                         pattern_of(access, values)});
  }
  llvm::erase_if(all, [](const ItemAccess& access) { return access.bytes.empty(); });
  return all;
}

ItemAccesses linearized(ItemAccesses accesses, const Geometry& range) {
  for (ItemAccess& access : accesses) {
    if (!access.pattern) continue;
    if (const std::uint64_t length = std::exchange(access.pattern->row_length, 0)) {
      if (length != range.global[0] || range.global[2] != 1) access.pattern.reset();
      continue;
    }
    Wide step = access.pattern->steps[0];
    for (unsigned axis = 0; axis < 3; step *= range.global[axis++]) {
      access.pattern->steps[axis] = step;
      access.pattern->domain[axis] = {0, std::int64_t(range.global[axis] - 1)};
    }
  }
  return accesses;
}

Dependence dependence_between(const ItemAccesses& earlier, const ItemAccesses& later) {
  Dependence found = Dependence::within_items;
  for (const ItemAccess& a : earlier)
    for (const ItemAccess& b : later) {
      if (!(a.writes || b.writes) || !a.bytes.overlaps(b.bytes)) continue;
      if (!a.pattern || !b.pattern)
        found = Dependence::unknown;
      else if (!meet_only_within_items(*a.pattern, *b.pattern))
        return Dependence::across_items;
    }
  return found;
}

std::uint64_t reused_bytes(const ItemAccesses& earlier, const ItemAccesses& later) {
  return sum_over_arrays(later, [&](const ItemAccess& access) {
    std::uint64_t most = 0;
    for (const ItemAccess& other : earlier)
      if (auto a = access.pattern, b = other.pattern; a && b && match_steps(*a, *b))
        most = std::max(most, access.bytes.within(other.bytes).size());
    return std::min(most, moved_bytes(access));
  });
}

std::uint64_t touched_bytes(const ItemAccesses& accesses) {
  return sum_over_arrays(accesses, [](const ItemAccess& access) {
    return access.bytes.size() <= most_known_bytes ? moved_bytes(access) : 0;
  });
}

} // namespace cliffless
