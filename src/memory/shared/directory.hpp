#pragma once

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

  /// `most_runs` bounds the mappings that scattered access may add.
  explicit Directory(std::size_t most_runs) : most_runs_(most_runs) {}

  void add(RegionPtr region);
  /// Null if no region starts there.
  RegionPtr remove(Address begin);

  /// Makes an access by the host possible. False if the address is in no region.
  bool resolve(Address address, bool writes);

  /// The region at an address, or null unless it has two copies.
  RegionPtr mirror_at(Address address);
  /// As Region::first_run, for any bytes.
  AddressRange first_run(AddressRange bytes);

  /// As Region::peek. Nothing outside the regions that have two copies.
  std::optional<std::uint64_t> peek(AddressRange bytes);

  /// Turns regions into pinned host memory, once the commands that are in streams are done.
  void move_all_to_host();
  /// Turns the region at an address into pinned host memory, unless it is `device`'s own. Returns
  /// whether it did.
  bool share_with(const Device& device, Address address);

  /// Gives the host whole regions, the cheapest first, for as long as it takes no more downloads
  /// than this.
  void download_up_to(std::size_t bytes);

private:
  using Lock = std::unique_lock<os::Mutex<os::Rank::page_directory>>;

  RegionPtr find(Address address) const;
  /// Null unless the region has two copies.
  RegionPtr find_mirrored(Address address) const;
  std::vector<RegionPtr> mirrored() const;
  void await_writers(Lock& lock, Region& region, AddressRange pages);
  void move_to_host(Lock& lock, const std::vector<RegionPtr>& regions);
  void limit_runs();

  const std::size_t most_runs_;
  os::Mutex<os::Rank::page_directory> mutex_;
  os::ConditionVariable changed_;
  std::map<Address, RegionPtr> regions_;
  /// The pages that the host is waiting for. Commands may not take them, or it might wait for ever.
  std::list<AddressRange> reservations_;
  std::size_t pin_count_ = 0;
  std::size_t faults_ = 0;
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

  Lock lock_when_unreserved(std::span<const DeviceUse> uses);
  void pin(const Device& device, const DeviceUse& use);

  Directory& directory_;
  std::vector<std::pair<RegionPtr, AddressRange>> written_;
  bool is_counted_ = false;
  Stream* stream_ = nullptr;
  Ticket ticket_{};
};

} // namespace cliffless::shared
