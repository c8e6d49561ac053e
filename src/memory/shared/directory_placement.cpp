// Where regions have their memory: on their device, evicted from it, or pinned on the host.
#include "memory/shared/directory.hpp"

#include "memory/shared/shared_memory.hpp"
#include "os/process.hpp"

namespace cliffless::shared {

/// Keeps all devices off all regions while it lives, and the caller holds the lock.
class Directory::Standstill {
public:
  /// `waiting` is the thread on whose behalf this happens, which may be in a native call.
  Standstill(Directory& directory, Lock& lock, os::ThreadId waiting = os::thread_id())
      : reservation_(directory, all_addresses) {
    NativeWork& native = directory.native_;
    native.set_stalled(waiting, true);
    directory.changed_.notify_all();
    directory.changed_.wait(lock,
                            [&] { return directory.pin_count_ == 0 && native.are_all_stalled(); });
    // It stays where it is for as long as we hold the lock.
    native.set_stalled(waiting, false);
    for (const auto& [stream, ticket] : directory.last_commands_) stream->wait(ticket);
    for (const RegionPtr& region : directory.mirrored())
      native.await(*region->device.overlay_memory(), [](const auto& wait) { wait(); });
  }

private:
  const PageReservation reservation_;
};

void Directory::move_to_host(Region& region) {
  if (region.is_on_host()) return;
  const std::size_t evicted = region.is_evicted() ? region.range().size() : 0;
  region.move_to_host();
  evicted_bytes_ -= evicted;
}

void Directory::pin_on_host(Lock& lock, const RegionPtr& region, const std::string& cause,
                            os::ThreadId waiting) {
  const Standstill standstill(*this, lock, waiting);
  if (region->is_on_host() || find(region->range().begin) != region) return;
  move_to_host(*region);
  on_pinning_(cause);
}

void Directory::move_all_to_host() {
  Lock lock(mutex_);
  if (mirrored().empty()) return;
  const Standstill standstill(*this, lock);
  for (const RegionPtr& region : mirrored()) move_to_host(*region);
}

void Directory::share_with(const Device& device, Address address) {
  Lock lock(mutex_);
  if (const RegionPtr region = find_mirrored(address); region && &region->device != &device)
    pin_on_host(lock, region, "another device uses it", os::thread_id());
}

/// The least recently used that is not needed. Null if even all of those would not make room.
Directory::RegionPtr Directory::choose_victim(Device& device, std::size_t wanted_bytes,
                                              std::span<const DeviceUse> needed) const {
  RegionPtr victim;
  std::size_t evictable = 0;
  const std::uint64_t host_room = os::available_memory();
  for (const RegionPtr& region : mirrored()) {
    if (&region->device != &device || region->is_evicted() || is_used_by(needed, *region) ||
        region->bytes_on_device() > host_room)
      continue;
    evictable += region->range().size();
    if (!victim || region->last_use < victim->last_use) victim = region;
  }
  return victim && wanted_bytes - std::min(wanted_bytes, evictable) <= device.available_bytes()
             ? victim
             : nullptr;
}

/// Needs a standstill.
bool Directory::evict_one(Device& device, std::size_t wanted_bytes,
                          std::span<const DeviceUse> needed) {
  const RegionPtr victim = choose_victim(device, wanted_bytes, needed);
  if (!victim) return false;
  victim->evict();
  evicted_bytes_ += victim->range().size();
  return true;
}

bool Directory::evict_for(Device& device, std::size_t bytes) {
  Lock lock(mutex_);
  if (!choose_victim(device, bytes, {})) return false;
  const Standstill standstill(*this, lock);
  return evict_one(device, bytes, {});
}

std::size_t Directory::evicted_bytes() {
  const Lock lock(mutex_);
  return evicted_bytes_;
}

bool Directory::is_any_evicted(AddressRange bytes) {
  const Lock lock(mutex_);
  return evicted_bytes_ > 0 && std::ranges::any_of(regions_, [&](const auto& entry) {
           return entry.second->is_evicted() && entry.second->range().overlaps(bytes);
         });
}

bool Directory::bring_back_one(Lock& lock, const Device* device, std::span<const DeviceUse> uses) {
  if (evicted_bytes_ == 0) return false;
  const auto found = std::ranges::find_if(regions_, [&](const auto& entry) {
    const Region& region = *entry.second;
    return region.is_evicted() && (!device || &region.device == device) && is_used_by(uses, region);
  });
  if (found == regions_.end()) return false;

  const RegionPtr region = found->second;
  const auto restore = [&] {
    if (!region->is_evicted() || find(region->range().begin) != region) return true;
    if (!region->restore()) return false;
    evicted_bytes_ -= region->range().size();
    return true;
  };
  if (restore()) return true;
  const Standstill standstill(*this, lock);
  if (const auto release = release_spare_memory.load()) release(region->device);
  while (!restore()) {
    if (evict_one(region->device, region->range().size(), uses)) continue;
    move_to_host(*region);
    on_pinning_("one command needs more memory than the device has");
  }
  return true;
}

} // namespace cliffless::shared
