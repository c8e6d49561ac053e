#include "memory/strided_transfers.hpp"

#include "jit/box_kernels.hpp"
#include "memory/allocations.hpp"
#include "os/lifecycle.hpp"

namespace cliffless {
namespace {

/// Up to this many rows, or with rows this long, a command for each costs little.
constexpr std::size_t few_rows = 32, long_row_bytes = mebibyte;
constexpr std::size_t widest_element = 16;
/// Device memory that a stream keeps once it has had to pack a box for the host.
constexpr std::size_t staging_bytes = 8 * mebibyte;

/// The commands of one stream run in order, so a block is free again once they have been issued.
struct StagingBlocks {
  os::LeafMutex mutex;
  std::multimap<const PooledStream*, std::byte*> idle;
};

std::byte* take_staging(const PooledStream& stream) {
  auto& [mutex, idle] = os::immortal<StagingBlocks>();
  if (const std::lock_guard lock(mutex); idle.contains(&stream))
    return idle.extract(&stream).mapped();
  return static_cast<std::byte*>(
      allocations().allocate(stream.device(), staging_bytes, 1, MemoryKind::device, {}));
}

bool is_contiguous(const Box& box) { return box.rows * box.planes == 1; }

bool has_many_rows(const Box& box) {
  return box.rows * box.planes > few_rows && box.row_bytes < long_row_bytes;
}

bool have_one_shape(const Box& a, const Box& b) {
  return a.row_bytes == b.row_bytes && a.rows == b.rows && a.planes == b.planes;
}

/// Contiguous memory, seen in the shape of a box.
Operand packed(const void* address, const Box& box) {
  return {nullptr,
          address,
          {box.row_bytes, box.rows, box.row_bytes, box.planes, box.row_bytes * box.rows}};
}

/// The largest box that holds the bytes of `whole` from `begin` on, and none from `end` on.
Operand leading_part(const Operand& whole, std::size_t begin, std::size_t end) {
  const Box& box = whole.box;
  const std::size_t column = begin % box.row_bytes, row = begin / box.row_bytes % box.rows,
                    plane = begin / box.row_bytes / box.rows, rows = (end - begin) / box.row_bytes;
  Box part{box.row_bytes, box.rows, box.row_pitch, rows / box.rows, box.plane_pitch};
  if (column > 0 || rows == 0)
    part = {std::min(box.row_bytes - column, end - begin)};
  else if (row > 0 || rows < box.rows)
    part = {box.row_bytes, std::min(box.rows - row, rows), box.row_pitch};
  const Address start = address_of(whole.address);
  return {nullptr, pointer_to(start + plane * box.plane_pitch + row * box.row_pitch + column),
          part};
}

Operand coalesced(Operand operand) {
  operand.box = coalesced(operand.box);
  return operand;
}

} // namespace

Box coalesced(Box box) {
  if (box.rows != 1 && box.row_pitch != box.row_bytes) return box;
  box = {box.row_bytes * box.rows, box.planes, box.plane_pitch};
  return box.row_pitch == box.row_bytes ? Box{box.bytes()} : box;
}

StridedTransfer::StridedTransfer(Operation& operation, const PooledStream& stream)
    : stream_(stream) {
  if (auto* fill = std::get_if<Fill>(&operation)) {
    const Operand to = coalesced(fill->to);
    const std::span<const std::byte> pattern = fill->pattern.span();
    if (has_many_rows(to.box) && to.box.row_bytes > 0 && has_rows_in_reach(to) &&
        pattern.size() <= BoxClosure::largest_pattern)
      add_launch(to, to, pattern);
  } else if (const auto* copy = std::get_if<Copy>(&operation)) {
    const Operand to = coalesced(copy->to), from = coalesced(copy->from);
    if ((has_many_rows(to.box) || has_many_rows(from.box)) && from.box.bytes() > 0 &&
        has_rows_in_reach(to) && has_rows_in_reach(from))
      add_copy(to, from);
  }
}

StridedTransfer::~StridedTransfer() {
  if (!staging_) return;
  auto& [mutex, idle] = os::immortal<StagingBlocks>();
  const std::lock_guard lock(mutex);
  idle.emplace(&stream_, staging_);
}

bool StridedTransfer::is_reachable(const Operand& operand) const {
  if (stream_.device().properties().shares_host_memory) return true;
  const std::optional<Allocation> owner = allocations().owner_of(operand.address);
  return owner && owner->kind == MemoryKind::device && owner->device == &stream_.device();
}

/// A rectangle may be in the program's own memory, or in another device's.
bool StridedTransfer::has_rows_in_reach(const Operand& operand) const {
  if (is_contiguous(operand.box) || operand.binding || is_reachable(operand)) return true;
  const std::optional<Allocation> owner = allocations().owner_of(operand.address);
  return owner && owner->device == &stream_.device();
}

void StridedTransfer::add_copy(const Operand& to, const Operand& from) {
  if (have_one_shape(to.box, from.box)) return add_launch(to, from);
  const std::size_t bytes = from.box.bytes();
  if (is_contiguous(to.box) && is_reachable(to) && is_reachable(from))
    return add_parts(Direction::pack, from, 0, bytes, to.address);
  if (is_contiguous(from.box) && is_reachable(to) && is_reachable(from))
    return add_parts(Direction::unpack, to, 0, bytes, from.address);
  staging_ = take_staging(stream_);
  for (std::size_t begin = 0; begin < bytes; begin += staging_bytes) {
    const std::size_t end = std::min(begin + staging_bytes, bytes);
    add_parts(Direction::pack, from, begin, end, staging_);
    add_parts(Direction::unpack, to, begin, end, staging_);
  }
}

/// Moves some of a box's bytes to or from contiguous memory, in at most five steps. If kernels
/// cannot reach the box, it is contiguous.
void StridedTransfer::add_parts(Direction direction, const Operand& box, std::size_t begin,
                                std::size_t end, const void* contiguous) {
  for (std::size_t next = begin; next < end;) {
    Operand to = leading_part(box, next, end);
    Operand from = packed(pointer_to(address_of(contiguous) + next - begin), to.box);
    next += to.box.bytes();
    if (direction == Direction::pack) std::swap(to, from);
    if (is_contiguous(to.box))
      steps.emplace_back(Copy{to, from});
    else
      add_launch(to, from);
  }
}

/// Both have one shape. With a pattern, the source is not read.
void StridedTransfer::add_launch(const Operand& to, const Operand& from,
                                 std::span<const std::byte> pattern) {
  std::uint64_t all_offsets = widest_element | to.box.row_bytes | pattern.size();
  for (const Operand* side : {&to, &from})
    all_offsets |= address_of(side->address) | side->box.row_pitch | side->box.plane_pitch;
  const std::uint32_t alignment = all_offsets & -all_offsets;
  const std::uint32_t element = pattern.empty() ? alignment : pattern.size();

  BoxClosure closure{.to = {to.address, {}}, .from = {from.address, {}}};
  std::ranges::copy(pattern, closure.pattern.begin());
  Geometry geometry;
  unsigned axis = 0;
  const auto add_axis = [&](std::uint64_t count, std::uint64_t to_stride,
                            std::uint64_t from_stride) {
    if (count == 1) return;
    geometry.global[axis] = count;
    closure.to.strides[axis] = to_stride;
    closure.from.strides[axis++] = from_stride;
  };
  add_axis(to.box.row_bytes / element, element, element);
  const bool has_dense_rows = axis == 1;
  add_axis(to.box.rows, to.box.row_pitch, from.box.row_pitch);
  add_axis(to.box.planes, to.box.plane_pitch, from.box.plane_pitch);

  KernelImage& image = image_of({element, alignment, !pattern.empty(), has_dense_rows});
  Launch launch(image, &closure, sizeof closure, geometry);
  launch.executable =
      &executable_for(stream_.device(), image, launch.closure.span(), geometry, allocations());
  steps.emplace_back(std::move(launch));
}

} // namespace cliffless
