#include "runtime/allocations.hpp"

#include "coherence/shared_memory.hpp"
#include "runtime/layout/layout.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cassert>

namespace cliffless {
namespace {

/// To divide a group takes a step for each of its loans, which the ended ones pay for.
constexpr std::size_t most_live_per_ended_loan = 8;

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

bool needs_coherence(const Device& device, MemoryKind kind) {
  return kind == MemoryKind::shared && !device.properties().shares_host_memory;
}

void* take_memory(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind) {
  if (needs_coherence(device, kind)) return coherence::allocate(device, bytes, alignment);
  try {
    return device.allocate(bytes, alignment, kind);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory || !layout::make_room(device)) throw;
    return device.allocate(bytes, alignment, kind);
  }
}

/// What find() last answered on this thread.
struct RecentExtents {
  std::uint64_t generation = 0;
  std::array<AllocationExtent, 8> extents{};
  std::size_t added = 0;
};

constinit thread_local RecentExtents recent_extents;

} // namespace

void* AllocationTable::allocate(Device& device, std::size_t bytes, std::size_t alignment,
                                MemoryKind kind, ContextId context) {
  if (bytes > PTRDIFF_MAX)
    throw Error(Error::Kind::out_of_memory,
                "cannot allocate " + std::to_string(bytes) + " bytes: no object can be so large");
  auto* address = static_cast<std::byte*>(take_memory(device, bytes, alignment, kind));
  const std::lock_guard lock(mutex_);
  owned_.emplace(number_of(address), Allocation{address, bytes, &device, kind, context});
  return address;
}

std::optional<Allocation> AllocationTable::forget(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto node = owned_.extract(number_of(address));
  if (!node) return std::nullopt;
  ++generation_;
  return node.mapped();
}

void AllocationTable::free(const Allocation& allocation) {
  layout::release(allocation.address, allocation.bytes, layout::Contents::discarded);
  if (needs_coherence(*allocation.device, allocation.kind))
    coherence::free(*allocation.device, allocation.address);
  else
    allocation.device->free(allocation.address, allocation.bytes, allocation.kind);
}

const Allocation* AllocationTable::find_owned(std::uintptr_t address) const {
  const auto next = owned_.upper_bound(address);
  if (next == owned_.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(next);
  return address - start <= allocation.bytes ? &allocation : nullptr;
}

std::optional<Allocation> AllocationTable::owner_of(const void* address) const {
  const std::lock_guard lock(mutex_);
  if (const Allocation* allocation = find_owned(number_of(address))) return *allocation;
  return std::nullopt;
}

void AllocationTable::join_group(Loan loan) {
  auto [start, end] = loan;
  LoanGroup merged{end, 1, 0};
  const auto next = lent_.lower_bound(end);
  while (next != lent_.begin() && std::prev(next)->second.end > start) {
    const auto node = lent_.extract(std::prev(next));
    const LoanGroup& group = node.mapped();
    start = std::min(start, node.key());
    merged = {std::max(merged.end, group.end), merged.live + group.live,
              merged.ended + group.ended};
  }
  lent_.emplace(start, merged);
}

void AllocationTable::begin_loan(const void* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  join_group(*loans_.emplace(number_of(address), number_of(address) + bytes));
  ++generation_;
}

void AllocationTable::end_loan(const void* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto loan = loans_.find({number_of(address), number_of(address) + bytes});
  assert(loan != loans_.end() && "the memory was not lent");
  loans_.erase(loan);

  const auto entry = std::prev(lent_.upper_bound(number_of(address)));
  LoanGroup& group = entry->second;
  --group.live;
  if (++group.ended * most_live_per_ended_loan < group.live) return;
  const auto first = loans_.lower_bound({entry->first, 0}),
             last = loans_.lower_bound({group.end, 0});
  lent_.erase(entry);
  std::for_each(first, last, [&](Loan other) { join_group(other); });
  ++generation_;
}

std::optional<AllocationExtent> AllocationTable::find(const void* address) const {
  const std::uintptr_t number = number_of(address);
  RecentExtents& recent = recent_extents;
  if (recent.generation == generation_.load(std::memory_order_acquire))
    for (const AllocationExtent& extent : recent.extents)
      if (number - extent.start < extent.bytes) return extent;

  const std::lock_guard lock(mutex_);
  if (recent.generation != generation_) recent = {generation_};
  const auto remember = [&](const AllocationExtent& extent) {
    return recent.extents[recent.added++ % recent.extents.size()] = extent;
  };
  if (const Allocation* allocation = find_owned(number))
    return remember({number_of(allocation->address), allocation->bytes});
  // A loan has no padding: one past its end may be the start of some other object.
  if (const auto next = lent_.upper_bound(number); next != lent_.begin())
    if (const auto& [start, group] = *std::prev(next); number < group.end)
      return remember({start, group.end - start});
  return std::nullopt;
}

AllocationTable& allocations() {
  static auto* const table = new AllocationTable;
  return *table;
}

} // namespace cliffless
