#pragma once

#include "memory/columns/cost_model.hpp"
#include "streams/operation.hpp"

namespace cliffless::columns {

/// The memory of one allocation's columns, and the commands that fill and empty it. No command may
/// still use it when it is destroyed.
class ColumnMemory {
public:
  /// For an allocation of this size. Throws if there is no memory.
  ColumnMemory(Device& device, std::size_t bytes, Layout layout);

  const Layout& layout() const { return layout_; }
  /// The last may be cut short.
  std::size_t record_count() const;
  std::byte* element(std::size_t column, std::size_t record) const;

  /// Converts the records [first, end), of which the first of all is at `records`. Bit i of
  /// `chosen` stands for column i. Returns the last ticket.
  Ticket convert(Conversion direction, PooledStream& stream, std::byte* records, std::size_t first,
                 std::size_t end, std::uint32_t chosen) const;

private:
  struct Free {
    void operator()(std::byte* block) const noexcept;
  };

  const std::size_t bytes_;
  const Layout layout_;
  std::vector<std::unique_ptr<std::byte, Free>> blocks_;
};

/// A launch whose closure is `start` and then, aligned, some pointers. Compiles it if need be.
Operation launch_with_pointers(Device& device, KernelImage& image, std::span<const std::byte> start,
                               std::span<std::byte* const> pointers, const Geometry& geometry);

} // namespace cliffless::columns
