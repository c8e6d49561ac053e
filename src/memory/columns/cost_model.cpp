#include "memory/columns/cost_model.hpp"

#include "support/arithmetic.hpp"

#include <bit>
#include <set>

namespace cliffless::columns {
namespace {

using Traffic = FieldAccess::Traffic;

/// What memory delivers at once, on CPUs and on GPUs.
constexpr std::uint64_t line_bytes = 64;
constexpr std::uint32_t widest_column = 8;
/// A gather from a column fetches a line too, but finds it in a cache more often.
constexpr double scattered_column_bytes = 24;
/// With more streams than this, columns are no faster than whole records.
constexpr std::size_t most_fast_streams = 16;

/// Where an access starts within a stretch of `period` bytes.
std::uint64_t position_of(const Pattern& pattern, const FieldAccess& access, std::uint64_t period) {
  const auto modulus = static_cast<std::int64_t>(period);
  return ((pattern.phase + access.offset) % modulus + modulus) % modulus;
}

const Column* column_at(const Layout& layout, std::uint64_t byte) {
  const auto next = std::ranges::upper_bound(
      layout.columns, byte, {}, [](const Column& column) { return column.offset + column.width; });
  return next != layout.columns.end() && next->offset <= byte ? &*next : nullptr;
}

bool is_in_one_place(const Pattern& pattern, const FieldAccess& access, const Layout& layout) {
  const std::uint64_t first = position_of(pattern, access, layout.record);
  const Column* column = column_at(layout, first);
  for (std::uint64_t byte = first + 1; byte < first + access.size; ++byte)
    if (column_at(layout, byte % layout.record) != column) return false;
  return !column || ((first - column->offset) % access.size == 0 && access.size <= column->width);
}

/// The bytes that move for some parts of memory, each of which moves twice if it is written.
class Parts {
public:
  void add(std::uint64_t part, bool writes, double bytes) {
    if (moves_.emplace(part, false).second) total += bytes;
    if (writes && moves_.emplace(part, true).second) total += bytes;
  }

  double total = 0;

private:
  std::set<std::pair<std::uint64_t, bool>> moves_;
};

double traffic_of_kind(Traffic kind, const Pattern& pattern, const Layout& layout,
                       const Costs& costs) {
  const std::uint64_t stride = pattern.use->stride;
  const bool is_scattered = kind == Traffic::scattered;
  Parts lines, columns;
  std::set<std::uint64_t> fields;
  for (const FieldAccess& access : pattern.use->accesses) {
    if (access.traffic != kind) continue;
    const std::uint64_t first = position_of(pattern, access, stride);
    fields.insert(first);
    for (std::uint64_t byte = first; byte < first + access.size; ++byte) {
      if (const Column* column = column_at(layout, byte % layout.record)) {
        const std::uint64_t sequential =
            std::min(line_bytes, column->width * (stride / layout.record));
        columns.add(column->offset, access.writes,
                    is_scattered ? scattered_column_bytes : sequential);
      } else {
        const std::uint64_t line = round_down(byte % stride, line_bytes);
        lines.add(line, access.writes,
                  is_scattered ? line_bytes : std::min(line_bytes, stride - line));
      }
    }
  }
  const bool is_free = is_scattered || stride <= costs.freely_loaded_record ||
                       fields.size() > most_fast_streams || !holds_records(*pattern.use);
  return (is_free ? 1 : costs.interleaving) * lines.total + columns.total;
}

} // namespace

Costs Costs::of(const TargetDescription& target) {
  // The largest caches are shared so widely that they are little faster than memory.
  const std::uint64_t cache_bytes = std::min(target.cache_bytes, 64 * mebibyte) / 4 * 3;
  // Compilation costs more than this when the disk cache is cold, and next to nothing after that.
  if (target.model == TargetDescription::Model::simt)
    return {16 * mebibyte, 4096 * mebibyte, 1, 1.25, 32, cache_bytes, 0};
  return {64 * kibibyte, 192 * mebibyte, 4, 1.4, 0, cache_bytes, 4};
}

double Costs::share_of(std::size_t bytes, double record) const {
  // A cache hides most of the waste of an allocation that fits in it.
  return bytes <= cache_bytes ? std::clamp(cached_field / record, 1.0 / 8, 1.0) : 1;
}

bool holds_records(const RecordUse& use) {
  return use.obstacle.empty() && use.stride <= greatest_record &&
         std::ranges::any_of(use.accesses, [&](const FieldAccess& access) {
           return access.traffic != Traffic::none && access.size < use.stride;
         });
}

bool fits(const Pattern& pattern, const Layout& layout) {
  const RecordUse& use = *pattern.use;
  return use.obstacle.empty() && use.stride % layout.record == 0 &&
         std::ranges::all_of(use.accesses, [&](const FieldAccess& access) {
           return !access.indivisible || is_in_one_place(pattern, access, layout);
         });
}

std::uint32_t columns_touched(const Pattern& pattern, const Layout& layout, bool only_written) {
  std::uint32_t touched = 0;
  for (const FieldAccess& access : pattern.use->accesses) {
    if (only_written && !access.writes) continue;
    const std::uint64_t first = position_of(pattern, access, layout.record);
    for (std::uint64_t byte = first; byte < first + access.size; ++byte)
      if (const Column* column = column_at(layout, byte % layout.record))
        touched |= 1U << (column - layout.columns.data());
  }
  return touched;
}

Layout layout_for(std::span<const Pattern> patterns, std::uint32_t record) {
  std::bitset<greatest_record> used, cuts;
  for (const Pattern& pattern : patterns) {
    for (const FieldAccess& access : pattern.use->accesses) {
      if (access.traffic == Traffic::none) continue;
      const std::uint64_t first = position_of(pattern, access, record);
      for (std::uint64_t byte = first; byte < first + access.size; ++byte) used.set(byte % record);
      cuts.set(first).set((first + access.size) % record);
    }
  }

  Layout layout{record, {}};
  for (std::uint32_t offset = 0; offset < record;) {
    if (!used[offset]) {
      ++offset;
      continue;
    }
    std::uint32_t length = 1;
    while (offset + length < record && !cuts[offset + length]) ++length;
    const std::uint32_t width = std::min(std::bit_floor(length), widest_column);
    layout.columns.push_back({offset, width});
    offset += width;
  }
  return layout;
}

double traffic(const Pattern& pattern, const Layout& layout, const Costs& costs) {
  if (pattern.use->stride == 0) return 0;
  return traffic_of_kind(Traffic::sequential, pattern, layout, costs) +
         traffic_of_kind(Traffic::scattered, pattern, layout, costs);
}

double traffic(Conversion direction, const Layout& layout, const Costs& costs) {
  RecordUse use;
  use.stride = layout.record;
  for (const Column& column : layout.columns)
    use.accesses.push_back({column.offset, column.width, direction == Conversion::to_records});
  return traffic({&use, 0}, {layout.record, {}}, costs) + column_bytes(layout);
}

std::uint32_t column_bytes(const Layout& layout) {
  std::uint32_t bytes = 0;
  for (const Column& column : layout.columns) bytes += column.width;
  return bytes;
}

} // namespace cliffless::columns
