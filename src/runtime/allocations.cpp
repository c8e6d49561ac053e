#include "runtime/allocations.hpp"

#include "coherence/shared_memory.hpp"
#include "runtime/layout/layout.hpp"
#include "support/error.hpp"

#include <algorithm>
#include <cassert>

namespace cliffless {
namespace {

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

/// A group keeps its loans in the order of their starts.
void AllocationTable::add_loan(const AllocationExtent& loan) {
  std::uintptr_t start = loan.start;
  LoanGroup merged{loan.start + loan.bytes, {}};
  auto next = lent_.lower_bound(merged.end);
  while (next != lent_.begin() && std::prev(next)->second.end > start) {
    const auto node = lent_.extract(std::prev(next));
    start = std::min(start, node.key());
    merged.end = std::max(merged.end, node.mapped().end);
    // It ends before any other that has been taken starts.
    const std::vector<AllocationExtent>& earlier = node.mapped().loans;
    merged.loans.insert(merged.loans.begin(), earlier.begin(), earlier.end());
  }
  merged.loans.insert(
      std::ranges::upper_bound(merged.loans, loan.start, {}, &AllocationExtent::start), loan);
  lent_.emplace(start, std::move(merged));
}

void AllocationTable::begin_loan(const void* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  add_loan({number_of(address), bytes});
  ++generation_;
}

void AllocationTable::end_loan(const void* address, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto node = lent_.extract(std::prev(lent_.upper_bound(number_of(address))));
  std::vector<AllocationExtent>& loans = node.mapped().loans;
  const auto ended = std::ranges::find_if(loans, [&](const AllocationExtent& loan) {
    return loan.start == number_of(address) && loan.bytes == bytes;
  });
  assert(ended != loans.end() && "the memory was not lent");
  loans.erase(ended);
  LoanGroup* group = nullptr;
  for (const AllocationExtent& loan : loans) {
    if (!group || loan.start >= group->end) group = &lent_[loan.start];
    group->end = std::max(group->end, loan.start + loan.bytes);
    group->loans.push_back(loan);
  }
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
