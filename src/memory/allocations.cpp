#include "memory/allocations.hpp"

#include "memory/block_pool.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"
#include "support/error.hpp"

#include <cassert>

namespace cliffless {
namespace {

/// To divide a group takes a step for each of its ranges, which is amortised over those that end.
constexpr std::size_t most_live_per_ended = 8;
/// A smaller allocation is not worth asking the device how much room it has.
constexpr std::size_t least_tight_bytes = 4 * mebibyte;

bool needs_migration(const Device& device, MemoryKind kind) {
  return kind == MemoryKind::shared && !device.properties().shares_host_memory &&
         device.properties().shared_memory == SharedMemory::ours;
}

/// Whether the host can read it, at least at times, and move nothing by that.
bool is_host_accessible(const Allocation& allocation) {
  const DeviceProperties& device = allocation.device->properties();
  if (allocation.kind == MemoryKind::shared)
    return device.shared_memory != SharedMemory::drivers_migrating;
  return allocation.kind == MemoryKind::host || device.shares_host_memory;
}

/// Null if the device is out of memory.
void* try_to_allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind) {
  try {
    return device.allocate(bytes, alignment, kind);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    return nullptr;
  }
}

void* fresh_memory(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
                   const AllocationListener* listener) {
  if (needs_migration(device, kind)) {
    // It would not fail for lack of room, but start out evicted.
    if (bytes >= least_tight_bytes && block_pool::has_blocks(device) &&
        2 * bytes > device.available_bytes())
      block_pool::empty(device);
    shared::release_spare_memory = block_pool::empty;
    return shared::allocate(device, bytes, alignment);
  }
  if (void* fresh = try_to_allocate(device, bytes, alignment, kind)) return fresh;
  block_pool::empty(device);
  if (void* fresh = try_to_allocate(device, bytes, alignment, kind)) return fresh;
  if (listener && listener->on_out_of_memory(device)) block_pool::empty(device);
  if (kind == MemoryKind::device && shared::is_active()) do {
      if (void* fresh = try_to_allocate(device, bytes, alignment, kind)) return fresh;
    } while (shared::evict_for(device, bytes));
  return device.allocate(bytes, alignment, kind);
}

} // namespace

void* AllocationTable::allocate(Device& device, std::size_t bytes, std::size_t alignment,
                                MemoryKind kind, ContextId context) {
  if (bytes > PTRDIFF_MAX)
    throw Error(Error::Kind::out_of_memory,
                "cannot allocate " + std::to_string(bytes) + " bytes: no object can be so large");
  std::span<std::byte> block;
  if (!needs_migration(device, kind)) block = block_pool::take(device, bytes, alignment, kind);
  if (!block.data())
    block = {static_cast<std::byte*>(fresh_memory(device, bytes, alignment, kind, listener_)),
             bytes};
  std::byte* address = block.data();
  const std::lock_guard lock(mutex_);
  owned_.emplace(address_of(address),
                 Allocation{address, bytes, &device, kind, context, block.size() - bytes});
  return address;
}

std::optional<Allocation> AllocationTable::extract(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto node = owned_.extract(address_of(address));
  if (!node) return std::nullopt;
  ++generation_;
  return node.mapped();
}

void AllocationTable::free(const Allocation& allocation) const {
  if (const AllocationListener* listener = listener_) listener->before_free(allocation);
  if (needs_migration(*allocation.device, allocation.kind))
    shared::free(*allocation.device, allocation.address);
  else
    block_pool::give(allocation);
}

const Allocation* AllocationTable::find_owned(Address address) const {
  const auto next = owned_.upper_bound(address);
  if (next == owned_.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(next);
  return address - start <= allocation.bytes ? &allocation : nullptr;
}

std::optional<Allocation> AllocationTable::owner_of(const void* address) const {
  const std::lock_guard lock(mutex_);
  if (const Allocation* allocation = find_owned(address_of(address))) return *allocation;
  return std::nullopt;
}

void AllocationTable::join_group(Range range) {
  auto [start, end] = range;
  Group merged{end, 1, 0};
  const auto next = groups_.lower_bound(end);
  while (next != groups_.begin() && std::prev(next)->second.end > start) {
    const auto node = groups_.extract(std::prev(next));
    const Group& group = node.mapped();
    start = std::min(start, node.key());
    merged = {std::max(merged.end, group.end), merged.live + group.live,
              merged.ended + group.ended};
  }
  groups_.emplace(start, merged);
}

void AllocationTable::add_borrowed(AddressRange bytes) {
  const std::lock_guard lock(mutex_);
  join_group(*borrowed_.emplace(bytes.begin, bytes.end));
  ++generation_;
}

void AllocationTable::remove_borrowed(AddressRange bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = borrowed_.find({bytes.begin, bytes.end});
  assert(found != borrowed_.end() && "the range was not borrowed");
  borrowed_.erase(found);

  const auto entry = std::prev(groups_.upper_bound(bytes.begin));
  Group& group = entry->second;
  --group.live;
  ++generation_;
  if (++group.ended * most_live_per_ended < group.live) return;
  const auto first = borrowed_.lower_bound({entry->first, 0}),
             last = borrowed_.lower_bound({group.end, 0});
  groups_.erase(entry);
  std::for_each(first, last, [&](Range other) { join_group(other); });
}

const AllocationTable::Entry* AllocationTable::look_up(Address address) const {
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
    return remember(
        {{address_of(allocation->address), allocation->bytes}, is_host_accessible(*allocation)});
  // A borrowed range has no padding: one past its end may be the start of some other object.
  if (const auto next = groups_.upper_bound(address); next != groups_.begin())
    if (const auto& [start, group] = *std::prev(next); address < group.end)
      return remember({{start, group.end - start}, group.ended == 0});
  return nullptr;
}

std::optional<AllocationExtent> AllocationTable::find(const void* address) const {
  const Entry* entry = look_up(address_of(address));
  return entry ? std::optional(entry->extent) : std::nullopt;
}

std::optional<AllocationExtent> AllocationTable::first_from(Address address) const {
  if (const Entry* entry = look_up(address); entry && entry->extent.contains(address))
    return entry->extent;
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.upper_bound(address);
  const auto group = groups_.lower_bound(address);
  if (group != groups_.end() && (owned == owned_.end() || group->first < owned->first))
    return AllocationExtent{group->first, group->second.end - group->first};
  if (owned != owned_.end()) return AllocationExtent{owned->first, owned->second.bytes};
  return std::nullopt;
}

std::optional<std::uint64_t> AllocationTable::peek(const void* address, std::size_t bytes) const {
  const Entry* entry = look_up(address_of(address));
  if (!entry || !entry->is_host_accessible) return std::nullopt;
  if (const AllocationListener* listener = listener_;
      listener && listener->may_keep_elsewhere(address))
    return std::nullopt;
  return shared::peek(address, bytes);
}

AllocationTable& allocations() { return os::immortal<AllocationTable>(); }

} // namespace cliffless
