#include "memory/columns/column_memory.hpp"

#include "jit/column_kernels.hpp"
#include "memory/allocations.hpp"
#include "memory/columns/columns.hpp"
#include "memory/issue.hpp"

#include <bit>

namespace cliffless::columns {
namespace {

/// Before and after each column, for the kernel that reads a neighbour too many and ignores it.
constexpr std::size_t margin = 256;
constexpr std::uintptr_t widest_access = 16;

constinit void (*error_handler)() = std::terminate;

} // namespace

void set_error_handler(void (*handler)()) { error_handler = handler; }

ColumnMemory::ColumnMemory(Device& device, std::size_t bytes, Layout layout)
    : bytes_(bytes), layout_(std::move(layout)) {
  blocks_.reserve(layout_.columns.size());
  for (const Column& column : layout_.columns)
    blocks_.emplace_back(static_cast<std::byte*>(allocations().allocate(
        device, record_count() * column.width + 2 * margin, margin, MemoryKind::device, {})));
}

void ColumnMemory::Free::operator()(std::byte* block) const noexcept {
  try {
    allocations().free(block);
  } catch (...) {
    error_handler();
  }
}

std::size_t ColumnMemory::record_count() const { return divide_up(bytes_, layout_.record); }

std::byte* ColumnMemory::element(std::size_t column, std::size_t record) const {
  return blocks_[column].get() + margin + record * layout_.columns[column].width;
}

Ticket ColumnMemory::convert(Conversion direction, PooledStream& stream, std::byte* records,
                             std::size_t first, std::size_t end, std::uint32_t chosen) const {
  const std::size_t whole_end = std::min(end, bytes_ / layout_.record);
  std::vector<Column> columns;
  std::vector<std::byte*> pointers{records + first * layout_.record};
  for (std::size_t i = 0; i < layout_.columns.size(); ++i) {
    if ((chosen >> i & 1) == 0) continue;
    columns.push_back(layout_.columns[i]);
    pointers.push_back(element(i, first));
  }

  const std::uint32_t alignment = 1U
                                  << std::countr_zero(address_of(pointers.front()) | widest_access);
  Geometry geometry;
  geometry.global[0] = whole_end - std::min(first, whole_end);
  Operation launch = launch_with_pointers(
      stream.device(), conversion_image(direction, layout_.record, alignment, columns), {},
      pointers, geometry);
  std::get<Launch>(launch).internal = {direction == Conversion::to_columns
                                           ? record::Activity::conversion
                                           : record::Activity::reconversion,
                                       {pointers.front(), geometry.global[0] * layout_.record}};
  Ticket ticket = put_in_stream(launch, stream);

  for (std::size_t i = 0; i < layout_.columns.size() && whole_end < end; ++i) {
    const std::size_t start = whole_end * layout_.record + layout_.columns[i].offset;
    if ((chosen >> i & 1) == 0 || start >= bytes_) continue;
    const Box box{std::min<std::size_t>(layout_.columns[i].width, bytes_ - start)};
    Copy copy{{nullptr, element(i, whole_end), box}, {nullptr, records + start, box}};
    if (direction == Conversion::to_records) std::swap(copy.to, copy.from);
    Operation operation = copy;
    ticket = put_in_stream(operation, stream);
  }
  return ticket;
}

Operation launch_with_pointers(Device& device, KernelImage& image, std::span<const std::byte> start,
                               std::span<std::byte* const> pointers, const Geometry& geometry) {
  std::vector<std::byte> closure(first_added_pointer(start.size()) + pointers.size_bytes());
  std::ranges::copy(start, closure.begin());
  std::ranges::copy_backward(std::as_bytes(pointers), closure.end());
  Launch launch(image, closure.data(), closure.size(), geometry);
  launch.executable = &executable_for(device, image, closure, geometry, allocations());
  return launch;
}

} // namespace cliffless::columns
