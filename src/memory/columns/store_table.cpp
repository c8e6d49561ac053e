#include "memory/columns/store_table.hpp"

#include "memory/columns/columns.hpp"
#include "memory/columns/process_state.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"

namespace cliffless::columns {
namespace {

using Access = ColumnStore::Access;
using Visibility = RecordArray::Visibility;

struct Table {
  os::Mutex<os::Rank::column_tables> mutex;
  std::map<Address, StorePtr> stores; ///< By the start of their pages, which never overlap.
  std::vector<AddressRange> buffers, host_writes;
  std::set<Address> seen_once; ///< The allocations that get a store at their next launch.
};

Table& table() { return os::immortal<Table>(); }

/// Until this is true, the end of an allocation is of no interest.
constinit std::atomic<bool> is_in_use = false;
constinit thread_local unsigned locks_of_this_thread = 0;

constexpr AllocationListener listener{
    .before_free =
        [](const Allocation& freed) { release(freed.address, freed.bytes, Contents::discarded); },
    .on_out_of_memory = free_all_columns,
    .may_keep_elsewhere =
        [](const void* address) { return has_stores() && store_at(address_of(address)); }};

void start_listening() {
  is_in_use = true;
  allocations().set_listener(listener);
}

void erase_one(std::vector<AddressRange>& ranges, AddressRange range) {
  if (const auto found = std::ranges::find(ranges, range); found != ranges.end())
    ranges.erase(found);
}

/// Fills in the rest of an array from its `bytes` and `device`, and returns why it cannot have
/// columns, or null. Needs the table's lock.
const char* classify(RecordArray& array) {
  const std::optional<Allocation> owner = allocations().owner_of(array.bytes.data());
  array.pages = array.bytes;
  // A kernel may hold a pointer to the end, which only the runtime's own memory has room for.
  if (owner) ++array.pages.end;
  if (owner && owner->context != ContextId{}) {
    array.is_shared = owner->kind == MemoryKind::shared;
    array.visibility = Visibility::libraries;
    if (owner->kind == MemoryKind::host) return "it is host USM";
  } else if (std::ranges::count(table().buffers, array.bytes) == 0) {
    return "the program has tied it to its own memory, or has overlapping buffers there";
  }

  if (owner ? owner->device != array.device : !array.is_on_host())
    return "it is another device's memory";
  if (!array.is_usm()) return nullptr;
  if (array.is_on_host()) {
    array.visibility = Visibility::direct;
    const std::span<std::byte> pages = array.device->own_pages(owner->address, owner->bytes);
    array.pages = AddressRange::of(pages.data(), pages.size());
  } else if (array.is_shared) {
    array.visibility = Visibility::mirrored;
    array.pages = shared::unpooled_pages(array.bytes);
  }
  return array.pages.empty() ? "the host could use its pages unnoticed" : nullptr;
}

} // namespace

std::size_t least_bytes() { return is_eager() ? kibibyte : 2 * mebibyte; }

StorePtr store_at(Address address) {
  const std::lock_guard lock(table().mutex);
  const auto next = table().stores.upper_bound(address);
  if (next == table().stores.begin()) return nullptr;
  const StorePtr& store = std::prev(next)->second;
  return store->array.pages.contains(address) ? store : nullptr;
}

std::vector<StorePtr> stores_of(AddressRange bytes) {
  std::vector<StorePtr> found;
  if (!has_stores()) return found;
  const std::lock_guard lock(table().mutex);
  auto next = table().stores.upper_bound(bytes.begin);
  if (next != table().stores.begin()) --next;
  for (; next != table().stores.end() && next->first < bytes.end; ++next)
    if (next->second->array.bytes.overlaps(bytes)) found.push_back(next->second);
  return found;
}

StorePtr make_store(Device& device, Address pointer) {
  std::unique_lock lock(table().mutex);
  const std::optional<AllocationExtent> extent = allocations().find(pointer_to(pointer));
  if (!extent || extent->bytes < least_bytes()) return nullptr;
  start_listening();
  if (!is_eager() && table().seen_once.insert(extent->start).second) return nullptr;
  RecordArray array{{extent->start, extent->start + extent->bytes}, {}, &device};
  if (const char* refusal = classify(array)) {
    lock.unlock();
    remark(array.name() + " keeps its layout: " + refusal);
    return nullptr;
  }
  const auto next = table().stores.lower_bound(array.pages.end);
  if (next != table().stores.begin())
    if (const StorePtr& other = std::prev(next)->second; other->array.pages.overlaps(array.pages))
      return other->array.bytes == array.bytes ? other : nullptr;
  detail::has_stores = true;
  return table().stores[array.pages.begin] = std::make_shared<ColumnStore>(array);
}

void register_buffer(const void* address, std::size_t bytes) {
  if (bytes < least_bytes()) return;
  const std::lock_guard lock(table().mutex);
  start_listening();
  table().buffers.push_back(AddressRange::of(address, bytes));
}

void release(const void* address, std::size_t bytes, Contents contents) {
  if (!is_in_use || is_forked_child()) return;
  const AddressRange range = AddressRange::of(address, bytes);
  {
    const std::lock_guard lock(table().mutex);
    erase_one(table().buffers, range);
    table().seen_once.erase(range.begin);
  }
  for (const StorePtr& store : stores_of(range)) {
    if (contents == Contents::kept && store->array.is_usm()) continue;
    const StoreLocks locks({store});
    if (contents == Contents::kept)
      store->restore_layout(nullptr, "a buffer on its memory begins or ends");
    store->discard();
    const std::lock_guard lock(table().mutex);
    if (const auto entry = table().stores.find(store->array.pages.begin);
        entry != table().stores.end() && entry->second == store)
      table().stores.erase(entry);
    detail::has_stores = !table().stores.empty();
  }
}

bool host_may_write(AddressRange bytes) {
  const std::lock_guard lock(table().mutex);
  return std::ranges::any_of(table().host_writes,
                             [&](AddressRange written) { return written.overlaps(bytes); });
}

HostAccessScope::HostAccessScope(std::span<const std::byte> written) : written_(written) {
  if (written_.empty()) return;
  const std::lock_guard lock(table().mutex);
  table().host_writes.push_back(AddressRange::of(written_.data(), written_.size()));
}

// The write is noted first, so that a store that is too new to be found here knows of it.
HostAccessScope::HostAccessScope(std::span<const std::byte> bytes, bool writes)
    : HostAccessScope(bytes.first(writes ? bytes.size() : 0)) {
  const AddressRange range = AddressRange::of(bytes.data(), bytes.size());
  const StoreLocks locks(stores_of(range));
  for (const StorePtr& store : locks.stores()) {
    store->use_declared_layout(nullptr, range, writes ? Access::write : Access::read, true);
    store->order.wait_for_conversion();
  }
}

HostAccessScope::~HostAccessScope() {
  if (written_.empty()) return;
  const std::lock_guard lock(table().mutex);
  erase_one(table().host_writes, AddressRange::of(written_.data(), written_.size()));
}

StoreLocks::StoreLocks(std::vector<StorePtr> stores) : stores_(std::move(stores)) {
  std::ranges::sort(stores_);
  stores_.erase(std::ranges::unique(stores_).begin(), stores_.end());
  for (const StorePtr& store : stores_) store->mutex.lock();
  ++locks_of_this_thread;
}

StoreLocks::~StoreLocks() {
  --locks_of_this_thread;
  for (const StorePtr& store : stores_) store->mutex.unlock();
}

bool StoreLocks::is_on_this_thread() { return locks_of_this_thread > 0; }

} // namespace cliffless::columns
