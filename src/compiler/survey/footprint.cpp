#include "compiler/survey/item_trace.hpp"
#include "compiler/survey/launch_profile.hpp"

#include <cmath>
#include <numeric>
#include <set>

namespace cliffless {
namespace {

constexpr std::uint64_t line_bytes = 64;
/// Fewer addresses than this may share a period by chance.
constexpr std::size_t least_addresses = 8;

/// Zero if the access stays in one place.
std::uint64_t period_of(const Access& access) {
  std::uint64_t period = 0;
  for (const std::int64_t address : access.addresses)
    period =
        std::gcd(period, llvm::AbsoluteDifference<std::uint64_t>(address, access.addresses[0]));
  return period != 0 && access.addresses.size() < least_addresses ? access.size : period;
}

/// How many different pieces of a record the chosen accesses touch.
template <typename Chosen>
std::uint64_t pieces_used(const ArrayUse& use, std::uint64_t record, std::uint64_t piece,
                          Chosen chosen) {
  std::set<std::uint64_t> pieces;
  for (const Access& access : use.accesses) {
    if (!chosen(access) || period_of(access) == 0) continue;
    // The array starts at the start of its segment.
    const std::uint64_t offset = access.addresses[0] & ((std::uint64_t{1} << segment_bits) - 1);
    for (std::uint64_t byte = 0; byte < access.size; ++byte)
      pieces.insert((offset + byte) % record / piece);
  }
  return std::max<std::uint64_t>(pieces.size(), 1);
}

/// Each byte counts once. Accesses that overlap, as a stencil's do, are bounded by the stretch that
/// they lie in.
template <typename Chosen>
double bytes_of(const ArrayUse& use, std::uint64_t record, Chosen chosen) {
  const double whole = use.array.bytes > 0 ? double(use.array.bytes) : HUGE_VAL;
  double sum = 0, lowest = HUGE_VAL, highest = -HUGE_VAL;
  bool is_bounded = true;
  for (const Access& access : use.accesses) {
    if (!chosen(access)) continue;
    // Loops between bounds in memory, as over the rows of a sparse matrix, tend to cover it all.
    const bool sweeps = access.in_data_dependent_loop && access.is_guess &&
                        access.iteration.is_regular() && access.iteration.typical() > 0 &&
                        use.array.bytes > 0;
    sum += sweeps ? whole : access.distinct * double(access.size);
    is_bounded &= !access.is_guess || access.lane.is_regular();
    const auto [first, last] = std::ranges::minmax(access.addresses);
    lowest = std::min(lowest, double(first - use.accesses[0].addresses[0]));
    highest = std::max(highest, double(last - use.accesses[0].addresses[0]) +
                                    double(std::max(access.size, record)));
  }
  if (sum == 0) return 0;
  const double stretch = std::min(is_bounded ? highest - lowest : HUGE_VAL, whole);
  return std::min(sum, stretch * double(pieces_used(use, record, 1, chosen)) / double(record));
}

} // namespace

Footprint::Footprint(const ArrayUse& use) {
  std::uint64_t period = 0;
  for (const Access& access : use.accesses) {
    period = std::gcd(period, period_of(access));
    is_known &=
        !access.in_data_dependent_loop || access.iteration.typical() == 0 || use.array.bytes > 0;
  }
  record_bytes = std::max<std::uint64_t>(period, 1);
  const auto any = [](const Access&) { return true; };
  used_bytes = pieces_used(use, record_bytes, 1, any);
  fetched_bytes =
      std::min(record_bytes, line_bytes * pieces_used(use, record_bytes, line_bytes, any));
  read = bytes_of(use, record_bytes, [](const Access& access) { return access.reads; });
  written = bytes_of(use, record_bytes, [](const Access& access) { return access.writes; });
}

} // namespace cliffless
