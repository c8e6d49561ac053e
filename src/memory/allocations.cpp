#include "memory/allocations.hpp"

#include "memory/columns/layout.hpp"
#include "memory/shared/shared_memory.hpp"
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
  if (needs_coherence(device, kind)) return shared::allocate(device, bytes, alignment);
  try {
    return device.allocate(bytes, alignment, kind);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory || !columns::make_room(device)) throw;
    return device.allocate(bytes, alignment, kind);
  }
}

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
  columns::release(allocation.address, allocation.bytes, columns::Contents::discarded);
  if (needs_coherence(*allocation.device, allocation.kind))
    shared::free(*allocation.device, allocation.address);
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
  ++generation_;
  if (++group.ended * most_live_per_ended_loan < group.live) return;
  const auto first = loans_.lower_bound({entry->first, 0}),
             last = loans_.lower_bound({group.end, 0});
  lent_.erase(entry);
  std::for_each(first, last, [&](Loan other) { join_group(other); });
}

const AllocationTable::Entry* AllocationTable::look_up(std::uintptr_t address) const {
  /// What this thread found last.
  struct Recent {
    std::uint64_t generation = 0;
    std::array<Entry, 8> entries{};
    std::size_t added = 0;
  };
  static constinit thread_local Recent recent;
  if (recent.generation == generation())
    for (const Entry& entry : recent.entries)
      if (entry.extent.contains(address)) return &entry;

  const std::lock_guard lock(mutex_);
  if (recent.generation != generation_) recent = {generation_};
  const auto remember = [&](const Entry& entry) {
    return &(recent.entries[recent.added++ % recent.entries.size()] = entry);
  };
  if (const Allocation* allocation = find_owned(address))
    return remember({{number_of(allocation->address), allocation->bytes},
                     allocation->kind != MemoryKind::device ||
                         allocation->device->properties().shares_host_memory});
  // A loan has no padding: one past its end may be the start of some other object.
  if (const auto next = lent_.upper_bound(address); next != lent_.begin())
    if (const auto& [start, group] = *std::prev(next); address < group.end)
      return remember({{start, group.end - start}, group.ended == 0});
  return nullptr;
}

std::optional<AllocationExtent> AllocationTable::find(const void* address) const {
  const Entry* entry = look_up(number_of(address));
  return entry ? std::optional(entry->extent) : std::nullopt;
}

std::optional<AllocationExtent> AllocationTable::first_from(std::uintptr_t address) const {
  if (const Entry* entry = look_up(address); entry && entry->extent.contains(address))
    return entry->extent;
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.upper_bound(address);
  const auto lent = lent_.lower_bound(address);
  if (lent != lent_.end() && (owned == owned_.end() || lent->first < owned->first))
    return AllocationExtent{lent->first, lent->second.end - lent->first};
  if (owned != owned_.end()) return AllocationExtent{owned->first, owned->second.bytes};
  return std::nullopt;
}

std::optional<std::uint64_t> AllocationTable::peek(const void* address, std::size_t bytes) const {
  const Entry* entry = look_up(number_of(address));
  if (!entry || !entry->is_open_to_host || columns::may_have_columns(address)) return std::nullopt;
  return shared::peek(address, bytes);
}

AllocationTable& allocations() {
  static auto* const table = new AllocationTable;
  return *table;
}

} // namespace cliffless
