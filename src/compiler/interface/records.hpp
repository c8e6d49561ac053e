// How a kernel uses arrays of records, and the kernels that work on their columns instead. Nothing
// here needs LLVM's headers. All functions are thread-safe, and throw cliffless::Error.
#pragma once

#include "compiler/interface/compile.hpp"

namespace cliffless {

/// Some bytes of a record that have an array of their own: 1, 2, 4 or 8 of them.
struct Column {
  std::uint32_t offset = 0, width = 0;

  bool operator==(const Column&) const = default;
};

/// The bytes at `pointer + stride * i + offset`, for any integers i.
struct FieldAccess {
  /// What it costs. This guides choices and proves nothing.
  enum class Traffic : std::uint8_t {
    none,       ///< All work-items use the same record, or the value is never needed.
    sequential, ///< Neighbouring work-items use neighbouring records.
    scattered,  ///< The index comes from memory or from a hash.
  };

  std::int64_t offset = 0;
  std::uint32_t size = 0;
  bool writes = false;
  bool indivisible = false; ///< It is atomic, so it cannot span columns.
  Traffic traffic = Traffic::sequential;

  bool operator==(const FieldAccess&) const = default;
};

/// All that a kernel does through one pointer of its closure.
struct RecordUse {
  std::uint32_t pointer = 0; ///< Where it lies in the closure.
  /// Why the accesses cannot be told. If there is a reason, the rest means nothing.
  std::string obstacle;
  std::string location; ///< Of the obstacle, or else of an access: "file:line".

  std::uint64_t stride = 0; ///< Zero if every address is at a fixed distance from the pointer.
  std::vector<FieldAccess> accesses{};
  std::uint64_t iterations = 1; ///< A guess at how many records a work-item visits.
  bool is_host_visible = false; ///< An access is volatile, or atomic for the whole system.
};

/// What an analysis of records takes for granted of a launch.
struct Assumptions {
  struct Integer {
    std::uint32_t offset;
    std::uint8_t size;
    std::uint64_t value;
  };

  bool hold_for(std::span<const std::byte> closure, const Geometry& geometry) const;

  std::vector<Integer> integers;
  std::size_t closure_size = 0;
  std::array<std::uint64_t, 3> greatest_global{};
  std::optional<std::array<std::uint64_t, 3>> local;
};

struct RecordAnalysis {
  Assumptions assumptions;
  std::vector<RecordUse> uses;
  std::string bitcode; ///< The kernel, simplified by the assumptions.
};

/// Finds the records from the kernel's addresses, with the help of as few of the launch's integers
/// as it can. The kernel may not have an unbounded Reach.
RecordAnalysis analyze_records(const PreparedKernel& kernel, std::span<const std::byte> closure,
                               const Geometry& geometry, const TargetDescription& target);

/// Where the bytes behind one pointer of a closure are kept.
struct ColumnMap {
  std::uint32_t pointer = 0;
  std::uint32_t record = 0; ///< Its size, which divides the stride.
  std::uint32_t phase = 0;  ///< How far the pointer is into a record.
  /// In order. All other bytes stay in their records.
  std::vector<Column> columns;

  bool operator==(const ColumnMap&) const = default;
};

/// Where the pointers that with_columns() adds to a closure start.
constexpr std::size_t first_added_pointer(std::size_t closure_size) {
  return (closure_size + 7) / 8 * 8;
}

/// The bitcode of a KernelImage that does what the analysed kernel does. For each map, its closure
/// has these pointers more: the map's own as it is now, and in each column the element of the
/// record that this points into.
std::string with_columns(const RecordAnalysis& analysis, std::span<const ColumnMap> maps);

enum class Conversion : bool { to_columns, to_records };

/// The bitcode of a KernelImage whose work-items each convert one record. Its closure is a pointer
/// to the records, which is a multiple of `alignment`, and one to each column.
std::string conversion_kernel(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns);

} // namespace cliffless
