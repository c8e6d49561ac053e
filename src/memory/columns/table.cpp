#include "memory/columns/table.hpp"

#include "memory/allocations.hpp"
#include "memory/columns/layout.hpp"
#include "memory/columns/process.hpp"
#include "memory/shared/shared_memory.hpp"

#include <algorithm>
#include <set>

namespace cliffless::columns {
namespace {

using Exposure = Site::Exposure;

/// Its lock is taken last, after any keeper's.
struct Table {
  std::mutex mutex;
  std::map<Address, KeeperPtr> keepers; ///< By the start of their pages, which never overlap.
  std::vector<AddressRange> offers, host_writes;
  std::set<Address> asked_once; ///< The allocations that get a keeper at the next asking.
};

Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

/// Until this is true, the end of an allocation is of no interest.
constinit std::atomic<bool> is_in_use = false;
constinit thread_local unsigned holds = 0;

void erase_one(std::vector<AddressRange>& ranges, AddressRange range) {
  if (const auto found = std::ranges::find(ranges, range); found != ranges.end())
    ranges.erase(found);
}

/// Fills in the site of the allocation that `site.bytes` is, and returns why it cannot have
/// columns, or null. Needs the table's lock.
const char* survey(Site& site) {
  const std::optional<Allocation> owner = allocations().owner_of(site.bytes.data());
  site.pages = site.bytes;
  // A kernel may hold a pointer to the end, which only the runtime's own memory has room for.
  if (owner) ++site.pages.end;
  if (owner && owner->context != ContextId{}) {
    site.is_shared = owner->kind == MemoryKind::shared;
    site.exposure = Exposure::foreign;
    if (owner->kind == MemoryKind::host) return "it is host USM";
  } else if (std::ranges::count(table().offers, site.bytes) == 0) {
    return "the program has tied it to its own memory, or has overlapping buffers there";
  }

  const bool on_host = site.device->properties().shares_host_memory;
  if (owner ? owner->device != site.device : !on_host) return "it is another device's memory";
  if (site.exposure == Exposure::none) return nullptr;
  if (on_host) {
    site.exposure = Exposure::direct;
    const std::span<std::byte> pages = site.device->own_pages(owner->address, owner->bytes);
    site.pages = AddressRange::of(pages.data(), pages.size());
  } else if (site.is_shared) {
    site.exposure = Exposure::mirrored;
    site.pages = shared::own_mirror(site.bytes);
  }
  return site.pages.empty() ? "the host could use its pages unnoticed" : nullptr;
}

} // namespace

std::size_t least_bytes() { return is_eager() ? kibibyte : 2 * mebibyte; }

KeeperPtr keeper_at(Address address) {
  const std::lock_guard lock(table().mutex);
  const auto next = table().keepers.upper_bound(address);
  if (next == table().keepers.begin()) return nullptr;
  const KeeperPtr& keeper = std::prev(next)->second;
  return keeper->site.pages.contains(address) ? keeper : nullptr;
}

bool may_have_columns(const void* address) {
  return has_keepers() && keeper_at(address_of(address));
}

std::vector<KeeperPtr> keepers_of(AddressRange bytes) {
  std::vector<KeeperPtr> found;
  if (!has_keepers()) return found;
  const std::lock_guard lock(table().mutex);
  auto next = table().keepers.upper_bound(bytes.begin);
  if (next != table().keepers.begin()) --next;
  for (; next != table().keepers.end() && next->first < bytes.end; ++next)
    if (next->second->site.bytes.overlaps(bytes)) found.push_back(next->second);
  return found;
}

KeeperPtr make_keeper(Device& device, Address pointer) {
  std::unique_lock lock(table().mutex);
  const std::optional<AllocationExtent> extent = allocations().find(pointer_to(pointer));
  if (!extent || extent->bytes < least_bytes()) return nullptr;
  is_in_use = true;
  if (!is_eager() && table().asked_once.insert(extent->start).second) return nullptr;
  Site site{{extent->start, extent->start + extent->bytes}, {}, &device};
  if (const char* refusal = survey(site)) {
    lock.unlock();
    remark(site.name() + " keeps its layout: " + refusal);
    return nullptr;
  }
  const auto next = table().keepers.lower_bound(site.pages.end);
  if (next != table().keepers.begin())
    if (const KeeperPtr& other = std::prev(next)->second; other->site.pages.overlaps(site.pages))
      return other->site.bytes == site.bytes ? other : nullptr;
  detail::has_keepers = true;
  return table().keepers[site.pages.begin] = std::make_shared<Keeper>(site);
}

void offer(const void* address, std::size_t bytes) {
  if (bytes < least_bytes()) return;
  const std::lock_guard lock(table().mutex);
  is_in_use = true;
  table().offers.push_back(AddressRange::of(address, bytes));
}

void release(const void* address, std::size_t bytes, Contents contents) {
  if (!is_in_use || is_forked_child()) return;
  const AddressRange range = AddressRange::of(address, bytes);
  {
    const std::lock_guard lock(table().mutex);
    erase_one(table().offers, range);
    table().asked_once.erase(range.begin);
  }
  for (const KeeperPtr& keeper : keepers_of(range)) {
    if (contents == Contents::kept && keeper->site.exposure != Exposure::none) continue;
    const Hold hold({keeper});
    if (contents == Contents::kept)
      keeper->retreat(nullptr, "a buffer on its memory begins or ends");
    keeper->discard();
    const std::lock_guard lock(table().mutex);
    if (const auto entry = table().keepers.find(keeper->site.pages.begin);
        entry != table().keepers.end() && entry->second == keeper)
      table().keepers.erase(entry);
    detail::has_keepers = !table().keepers.empty();
  }
}

bool host_may_write(AddressRange bytes) {
  const std::lock_guard lock(table().mutex);
  return std::ranges::any_of(table().host_writes,
                             [&](AddressRange written) { return written.overlaps(bytes); });
}

HostVisit::HostVisit(std::span<const std::byte> written) : written_(written) {
  if (written_.empty()) return;
  const std::lock_guard lock(table().mutex);
  table().host_writes.push_back(AddressRange::of(written_.data(), written_.size()));
}

// The write is noted first, so that a keeper that is too new to be found here knows of it.
HostVisit::HostVisit(std::span<const std::byte> bytes, bool writes)
    : HostVisit(bytes.first(writes ? bytes.size() : 0)) {
  const AddressRange range = AddressRange::of(bytes.data(), bytes.size());
  const Hold hold(keepers_of(range));
  for (const KeeperPtr& keeper : hold.keepers()) {
    keeper->expose(nullptr, range, writes ? Keeper::Access::write : Keeper::Access::read, true);
    keeper->order.wait_for_conversion();
  }
}

HostVisit::~HostVisit() {
  if (written_.empty()) return;
  const std::lock_guard lock(table().mutex);
  erase_one(table().host_writes, AddressRange::of(written_.data(), written_.size()));
}

Hold::Hold(std::vector<KeeperPtr> keepers) : keepers_(std::move(keepers)) {
  std::ranges::sort(keepers_);
  keepers_.erase(std::ranges::unique(keepers_).begin(), keepers_.end());
  for (const KeeperPtr& keeper : keepers_) keeper->mutex.lock();
  ++holds;
}

Hold::~Hold() {
  --holds;
  for (const KeeperPtr& keeper : keepers_) keeper->mutex.unlock();
}

bool Hold::is_on_this_thread() { return holds > 0; }

} // namespace cliffless::columns
