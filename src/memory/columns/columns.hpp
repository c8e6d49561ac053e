#pragma once

#include "memory/columns/traffic.hpp"
#include "runtime/operation.hpp"

namespace cliffless::columns {

/// The memory of one allocation's columns, and the commands that fill and empty it.
class Columns {
public:
  /// For an allocation of this size. Throws if there is no memory.
  Columns(Device& device, std::size_t bytes, Layout layout);
  Columns(const Columns&) = delete;
  /// No command may still use them.
  ~Columns();

  const Layout& layout() const { return layout_; }
  /// The last may be cut short.
  std::size_t record_count() const;
  std::byte* element(std::size_t column, std::size_t record) const;

  /// Converts the records [first, end), of which the first of all is at `records`. Bit i of
  /// `chosen` stands for column i. Returns the last ticket.
  Ticket convert(Conversion direction, Lane& lane, std::byte* records, std::size_t first,
                 std::size_t end, std::uint32_t chosen) const;

private:
  Columns(std::size_t bytes, Layout layout) : bytes_(bytes), layout_(std::move(layout)) {}

  const std::size_t bytes_;
  const Layout layout_;
  std::vector<std::byte*> blocks_;
};

/// A launch whose closure is `start` and then, aligned, some pointers. Compiles it if need be.
Operation launch_with_pointers(Device& device, KernelImage& image, std::span<const std::byte> start,
                               std::span<std::byte* const> pointers, const Geometry& geometry);

/// As put_in_stream(), and tells the lane of the ticket.
Ticket enter(Operation& operation, Lane& lane, Profile* profile = nullptr);

} // namespace cliffless::columns
