#pragma once

#include "memory/shared/native_work.hpp"
#include "memory/shared/region.hpp"
#include "os/lock_order.hpp"

#include <list>

namespace cliffless::shared {

/// What a command does with the bytes that it reaches. They need not be shared memory.
struct DeviceUse {
  AddressRange bytes;
  DeviceAccess access;
};

/// All regions, and the order in which the host's faults and the devices' commands get their pages.
/// Thread-safe. Its lock is held for transfers, but no fault holds it while it waits for a kernel.
class Directory {
public:
  using RegionPtr = std::shared_ptr<Region>;
  class DevicePin;

  /// `most_runs` bounds the mappings that scattered access may add. `on_pinning` is told why a
  /// single region has become pinned host memory.
  Directory(std::size_t most_runs, void (*on_pinning)(const std::string& cause))
      : most_runs_(most_runs), on_pinning_(on_pinning) {}

  void add(RegionPtr region);
  /// Null if no region starts there.
  RegionPtr remove(Address begin);

  /// Makes an access by the host possible. False if the address is in no region.
  bool resolve(Address address, bool writes, os::ThreadId faulting);

  /// Gives the devices all pages, for a native call by this thread. Until it ends, the faults of
  /// other threads wait, and one of this thread turns its region into pinned host memory.
  void begin_native_call();
  void end_native_call();
  /// Native calls may have started work. It takes no lock.
  void note_native_work() { native_.note_work(); }
  /// Waits for what the native calls that have ended have started on a device.
  void await_native_work(OverlayMemory& memory);

  /// The region at an address, or null unless it has two copies.
  RegionPtr mirror_at(Address address);
  /// As Region::first_run, for any bytes.
  AddressRange first_run(AddressRange bytes);

  /// As Region::peek. Nothing outside the regions that have two copies.
  std::optional<std::uint64_t> peek(AddressRange bytes);

  /// Turns regions into pinned host memory, once the commands that are in streams are done.
  void move_all_to_host();
  /// Turns the region at an address into pinned host memory, unless it is `device`'s own.
  void share_with(const Device& device, Address address);

  /// Evicts one region, once the commands that are in streams are done. False if eviction cannot
  /// make room for that many bytes.
  bool evict_for(Device& device, std::size_t bytes);
  std::size_t evicted_bytes();
  bool is_any_evicted(AddressRange bytes);

  /// Gives the host whole regions, the cheapest first, for as long as it takes no more downloads
  /// than this.
  void download_up_to(std::size_t bytes);

private:
  using Lock = std::unique_lock<os::Mutex<os::Rank::page_directory>>;

  class Standstill;

  /// Keeps commands from taking some pages while it lives. Must begin and end under the lock.
  class PageReservation {
  public:
    PageReservation(Directory& directory, AddressRange pages);
    PageReservation(const PageReservation&) = delete;
    ~PageReservation();

  private:
    Directory& directory_;
    std::list<AddressRange>::iterator entry_;
  };

  static bool is_used_by(std::span<const DeviceUse> uses, const Region& region);

  RegionPtr find(Address address) const;
  /// Null unless the region has two copies.
  RegionPtr find_mirrored(Address address) const;
  std::vector<RegionPtr> mirrored() const;
  void await_writers(Lock& lock, Region& region, AddressRange pages);
  void await_native_work(Lock& lock, OverlayMemory& memory);
  /// Returns once the uses conflict with no reservation, and none of their regions is evicted. A
  /// null device stands for all.
  void admit(Lock& lock, const Device* device, std::span<const DeviceUse> uses);
  void limit_runs();

  // In directory_placement.cpp.
  void move_to_host(Region& region);
  void pin_on_host(Lock& lock, const RegionPtr& region, const std::string& cause,
                   os::ThreadId waiting);
  RegionPtr choose_victim(Device& device, std::size_t wanted_bytes,
                          std::span<const DeviceUse> needed) const;
  bool evict_one(Device& device, std::size_t wanted_bytes, std::span<const DeviceUse> needed);
  /// Restores an evicted region that the uses need, or else pins it. False if there is none.
  bool bring_back_one(Lock& lock, const Device* device, std::span<const DeviceUse> uses);

  const std::size_t most_runs_;
  void (*const on_pinning_)(const std::string&);
  os::Mutex<os::Rank::page_directory> mutex_;
  os::ConditionVariable changed_;
  std::map<Address, RegionPtr> regions_;
  /// The pages that the host is waiting for. Commands may not take them, or it might wait for ever.
  std::list<AddressRange> reservations_;
  std::size_t pin_count_ = 0;
  std::size_t faults_ = 0, evicted_bytes_ = 0;
  std::uint64_t uses_ = 0;
  NativeWork native_;
  std::map<Stream*, Ticket> last_commands_;
};

/// Keeps a command's memory on the device while the command goes into a stream, which may block.
class Directory::DevicePin {
public:
  /// A use may span any number of regions. Those of other devices are left alone.
  DevicePin(Directory& directory, const Device& device, std::span<const DeviceUse> uses);
  /// For a copy, whose source is replaced by the host's copy if only the host has it.
  DevicePin(Directory& directory, const Device& device, AddressRange to, const void*& from);
  DevicePin(const DevicePin&) = delete;
  ~DevicePin();

  /// The stream must live as long as the directory.
  Ticket submitted(Stream& stream, Ticket ticket);

private:
  explicit DevicePin(Directory& directory) : directory_(directory) {}

  Lock lock_when_admitted(const Device& device, std::span<const DeviceUse> uses);
  void pin(const Device& device, const DeviceUse& use);

  Directory& directory_;
  std::vector<std::pair<RegionPtr, AddressRange>> written_;
  bool is_counted_ = false;
  Stream* stream_ = nullptr;
  Ticket ticket_{};
};

} // namespace cliffless::shared
