#include "memory/shared/directory.hpp"

#include "os/faults.hpp"

#include <bit>
#include <thread>

namespace cliffless::shared {
namespace {

/// Counting the runs takes a look at every region.
constexpr std::size_t faults_between_counts = 64;

/// Runs `work` without the lock.
void unlocked(auto& lock, const auto& work) {
  lock.unlock();
  try {
    work();
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

} // namespace

Directory::PageReservation::PageReservation(Directory& directory, AddressRange pages)
    : directory_(directory),
      entry_(directory.reservations_.insert(directory.reservations_.end(), pages)) {}

Directory::PageReservation::~PageReservation() {
  directory_.reservations_.erase(entry_);
  directory_.changed_.notify_all();
}

bool Directory::is_used_by(std::span<const DeviceUse> uses, const Region& region) {
  return std::ranges::any_of(
      uses, [&](const DeviceUse& use) { return use.bytes.overlaps(region.range()); });
}

void Directory::add(RegionPtr region) {
  const Lock lock(mutex_);
  const Address begin = region->range().begin;
  if (region->is_evicted()) evicted_bytes_ += region->range().size();
  region->last_use = ++uses_;
  regions_.emplace(begin, std::move(region));
}

Directory::RegionPtr Directory::remove(Address begin) {
  const Lock lock(mutex_);
  const auto node = regions_.extract(begin);
  if (node && node.mapped()->is_evicted()) evicted_bytes_ -= node.mapped()->range().size();
  return node ? node.mapped() : nullptr;
}

Directory::RegionPtr Directory::find(Address address) const {
  const auto next = regions_.upper_bound(address);
  if (next == regions_.begin()) return nullptr;
  const RegionPtr& region = std::prev(next)->second;
  return region->range().contains(address) ? region : nullptr;
}

Directory::RegionPtr Directory::find_mirrored(Address address) const {
  RegionPtr region = find(address);
  return region && !region->is_on_host() ? std::move(region) : nullptr;
}

std::vector<Directory::RegionPtr> Directory::mirrored() const {
  std::vector<RegionPtr> found;
  for (const auto& [begin, region] : regions_)
    if (!region->is_on_host()) found.push_back(region);
  return found;
}

void Directory::await_writers(Lock& lock, Region& region, AddressRange pages) {
  while (const auto writer = region.writers.find(pages)) {
    if (!writer->stream) {
      changed_.wait(lock);
      continue;
    }
    unlocked(lock, [&] { writer->stream->wait(writer->ticket); });
  }
}

/// Native calls must be held back meanwhile, as by a reservation, or it may never end.
void Directory::await_native_work(Lock& lock, OverlayMemory& memory) {
  changed_.wait(lock, [&] { return !native_.has_calls(); });
  native_.await(memory, [&](const auto& wait) { unlocked(lock, wait); });
}

void Directory::await_native_work(OverlayMemory& memory) {
  Lock lock(mutex_);
  native_.await(memory, [&](const auto& wait) { unlocked(lock, wait); });
}

void Directory::begin_native_call() {
  static constexpr DeviceUse everything{all_addresses, DeviceAccess::write};
  const os::ThreadId thread = os::thread_id();
  Lock lock(mutex_);
  const Device* current = nullptr;
  for (const RegionPtr& region : mirrored()) {
    if (&region->device == current || region->device.overlay_memory()->is_current())
      current = &region->device;
    else
      pin_on_host(lock, region, "a library is called for another device or context", thread);
  }
  admit(lock, nullptr, {&everything, 1});
  for (const auto& [begin, region] : regions_)
    if (!region->is_on_host()) region->give_all_to_device();
  native_.begin_call(thread);
}

void Directory::end_native_call() {
  const os::ThreadId thread = os::thread_id();
  const Lock lock(mutex_);
  native_.end_call(thread);
  changed_.notify_all();
}

void Directory::admit(Lock& lock, const Device* device, std::span<const DeviceUse> uses) {
  const auto conflicts = [&](AddressRange reservation) {
    return std::ranges::any_of(uses, [&](const DeviceUse& use) {
      return reservation == all_addresses ||
             (use.access != DeviceAccess::read && use.bytes.overlaps(reservation));
    });
  };
  for (;;) {
    changed_.wait(lock, [&] { return std::ranges::none_of(reservations_, conflicts); });
    if (os::are_pages_held())
      unlocked(lock, std::this_thread::yield);
    else if (!bring_back_one(lock, device, uses))
      return;
  }
}

bool Directory::resolve(Address address, bool writes, os::ThreadId faulting) {
  Lock lock(mutex_);
  const RegionPtr region = find(address);
  if (!region) return false;
  if (region->is_on_host()) return true;
  // The library may yet give the device these very pages, and we would not be told.
  if (native_.is_calling(faulting)) {
    pin_on_host(lock, region, "a GPU library uses it on the host, as for a scalar or a result",
                faulting);
    return true;
  }

  const AddressRange page = AddressRange::block_at(address, os::page_bytes());
  const PageReservation reservation(*this, page);
  await_native_work(lock, *region->device.overlay_memory());
  await_writers(lock, *region, page);
  if (++faults_ % faults_between_counts == 0) limit_runs();
  if (region->is_on_host() || region->give_to_host(page, writes)) return true;

  const PageReservation whole_region(*this, region->range());
  await_writers(lock, *region, region->range());
  if (!region->is_on_host()) region->give_all_to_host();
  return true;
}

/// The program needs mappings too.
void Directory::limit_runs() {
  std::size_t added_runs = 0;
  Region* worst = nullptr;
  for (const auto& [begin, region] : regions_) {
    added_runs += region->run_count() - 1;
    if (!worst || region->run_count() > worst->run_count()) worst = region.get();
  }
  if (added_runs <= most_runs_) return;
  worst->give_all_to_device();
  worst->coarsen();
}

Directory::RegionPtr Directory::mirror_at(Address address) {
  const Lock lock(mutex_);
  return find_mirrored(address);
}

AddressRange Directory::first_run(AddressRange bytes) {
  const Lock lock(mutex_);
  const RegionPtr region = find_mirrored(bytes.begin);
  return region ? region->first_run(bytes) : bytes;
}

std::optional<std::uint64_t> Directory::peek(AddressRange bytes) {
  const Lock lock(mutex_);
  const RegionPtr region = find_mirrored(bytes.begin);
  return region ? region->peek(bytes) : std::nullopt;
}

void Directory::download_up_to(std::size_t bytes) {
  Lock lock(mutex_);
  const PageReservation reservation(*this, all_addresses);
  // A thread that is still in a library may never leave it.
  if (native_.has_calls()) return;
  std::multimap<std::size_t, RegionPtr> by_cost;
  for (const RegionPtr& region : mirrored()) by_cost.emplace(region->bytes_on_device(), region);
  for (const auto& [cost, region] : by_cost) {
    if (cost > bytes) return;
    bytes -= cost;
    await_native_work(lock, *region->device.overlay_memory());
    await_writers(lock, *region, region->range());
    if (!region->is_on_host()) region->give_all_to_host();
  }
}

// These two delegate, so that the destructor runs if they throw.

Directory::DevicePin::DevicePin(Directory& directory, const Device& device,
                                std::span<const DeviceUse> uses)
    : DevicePin(directory) {
  const Lock lock = lock_when_admitted(device, uses);
  for (const DeviceUse& use : uses) pin(device, use);
}

Directory::DevicePin::DevicePin(Directory& directory, const Device& device, AddressRange to,
                                const void*& from)
    : DevicePin(directory) {
  const DeviceUse source{AddressRange::of(from, to.size()), DeviceAccess::read};
  const DeviceUse destination{to, DeviceAccess::overwrite};
  const Lock lock = lock_when_admitted(device, std::array{source, destination});
  const RegionPtr region = directory_.find_mirrored(source.bytes.begin);
  if (const std::byte* on_host = region ? region->host_source(source.bytes) : nullptr)
    from = on_host;
  else
    pin(device, source);
  pin(device, destination);
}

Directory::Lock Directory::DevicePin::lock_when_admitted(const Device& device,
                                                         std::span<const DeviceUse> uses) {
  Lock lock(directory_.mutex_);
  directory_.admit(lock, &device, uses);
  ++directory_.pin_count_;
  is_counted_ = true;
  return lock;
}

void Directory::DevicePin::pin(const Device& device, const DeviceUse& use) {
  const auto& regions = directory_.regions_;
  auto next = regions.upper_bound(use.bytes.begin);
  if (next != regions.begin()) --next;
  for (; next != regions.end() && next->first < use.bytes.end; ++next) {
    const RegionPtr& region = next->second;
    const AddressRange bytes = use.bytes.within(region->range());
    if (bytes.empty() || &region->device != &device || region->is_on_host()) continue;
    region->last_use = ++directory_.uses_;
    region->give_to_device(bytes, use.access);
    if (use.access == DeviceAccess::read) continue;
    region->writers.prune();
    written_.reserve(std::bit_ceil(written_.size() + 1));
    const AddressRange pages = bytes.rounded_out(os::page_bytes());
    region->writers.begin(pages);
    written_.emplace_back(region, pages);
  }
}

Ticket Directory::DevicePin::submitted(Stream& stream, Ticket ticket) {
  stream_ = &stream;
  return ticket_ = ticket;
}

Directory::DevicePin::~DevicePin() {
  if (!is_counted_) return;
  const Lock lock(directory_.mutex_);
  for (const auto& [region, pages] : written_) region->writers.commit(pages, stream_, ticket_);
  if (stream_) {
    Ticket& last = directory_.last_commands_[stream_];
    last = std::max(last, ticket_);
  }
  --directory_.pin_count_;
  directory_.changed_.notify_all();
}

} // namespace cliffless::shared
