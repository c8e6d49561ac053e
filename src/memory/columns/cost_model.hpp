// What kernels cost in each layout, in bytes moved for each record that they access.
#pragma once

#include "compiler/interface/records.hpp"

namespace cliffless::columns {

inline constexpr std::uint32_t greatest_record = 4096;
/// Each column is a stream of accesses, and a device prefetches only so many well.
inline constexpr std::size_t most_columns = 32;

/// How an allocation is kept. Bytes that are in no column stay in their records.
struct Layout {
  std::uint32_t record = 0;
  std::vector<Column> columns; ///< In order.

  bool operator==(const Layout&) const = default;
};

/// A kernel's use of records through a pointer that is `phase` bytes into one of them.
struct Pattern {
  const RecordUse* use = nullptr;
  std::uint32_t phase = 0;

  bool operator==(const Pattern&) const = default;
};

/// What a device's work costs, in the bytes that it could move in that time.
struct Costs {
  static Costs of(const TargetDescription& target);

  /// How much of the traffic to an allocation counts, given its size and that of its records.
  double share_of(std::size_t bytes, double record) const;

  double command = 0;                     ///< Starting a conversion.
  double compilation = 0;                 ///< The kernels for a new layout.
  double fresh_byte = 0;                  ///< The first write to a new byte, beyond a later one.
  double interleaving = 1;                ///< The factor for picking fields out of records.
  std::uint32_t freely_loaded_record = 0; ///< A record up to this size pays no such factor.
  std::uint64_t cache_bytes = 0;
  double cached_field = 0; ///< Taking one field out of a record that is in the cache.
};

/// Whether a use steps through records of several fields.
bool holds_records(const RecordUse& use);

/// Whether a kernel can be compiled for a layout.
bool fits(const Pattern& pattern, const Layout& layout);

/// Bit i is set if the pattern touches column i, or with `only_written` if it writes to it.
std::uint32_t columns_touched(const Pattern& pattern, const Layout& layout, bool only_written);

/// A column for each field that the patterns use much.
Layout layout_for(std::span<const Pattern> patterns, std::uint32_t record);

/// For one step of the pattern's stride.
double traffic(const Pattern& pattern, const Layout& layout, const Costs& costs);

/// For one record.
double traffic(Conversion direction, const Layout& layout, const Costs& costs);

std::uint32_t column_bytes(const Layout& layout);

} // namespace cliffless::columns
