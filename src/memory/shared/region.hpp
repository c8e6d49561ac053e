// The coherence protocol: where each page of a mirror is valid, and how accesses change that.
//
//   residency   the host may     a host read   a host write   a device read   a device write
//   nowhere     do nothing       -> host       -> host                        -> device
//   device      do nothing       down, both    down, host
//   both        read                           -> host                        -> device
//   host        read and write                                up, both        up, device
//
// A page that a command may be writing is always the device's. So an upload never has to wait, and
// a download waits only for the writers of its own pages.
#pragma once

#include "memory/shared/hot_pages.hpp"
#include "memory/shared/mirror.hpp"
#include "memory/shared/page_states.hpp"
#include "memory/shared/writers.hpp"

#include <optional>

namespace cliffless::shared {

enum class DeviceAccess : std::uint8_t {
  read,
  write,
  overwrite, ///< Writes every byte, and reads none.
};

/// Not thread-safe. Every member returns with its transfers done.
class Region {
public:
  Region(Device& device, Transfers& transfers, std::size_t bytes, std::size_t alignment);

  AddressRange range() const { return mirror_.range(); }
  /// At least as many as the mappings that it takes.
  std::size_t run_count() const { return states_.run_count(); }

  void give_to_device(AddressRange bytes, DeviceAccess access);
  /// Takes all access away from the host, which leaves one mapping.
  void give_all_to_device();

  /// Lets the host use a page that no command is writing, and the neighbours that it is likely to
  /// use next. False if the process has no mappings left for that.
  [[nodiscard]] bool give_to_host(AddressRange page, bool writes);
  /// Needs no new mapping. No command may be writing to the region.
  void give_all_to_host();
  /// Gives the host larger blocks from now on, which take fewer mappings.
  void coarsen() { block_bytes_ *= 2; }
  /// How much give_all_to_host() would download.
  std::size_t bytes_on_device() const;

  /// The start of `bytes` that one copy should read: either only the host has it, or none of it.
  AddressRange first_run(AddressRange bytes) const;
  /// The host's copy of these bytes if only the host has them, and one copy can read them.
  const std::byte* host_source(AddressRange bytes);
  /// An aligned integer, if the host has its page.
  std::optional<std::uint64_t> peek(AddressRange bytes);

  /// Frees the device's memory. The host keeps the contents, but must still fault to get at them.
  /// No command may be using the region, nor may one until restore() has succeeded.
  void evict();
  /// False if the device has too little memory.
  [[nodiscard]] bool restore();
  bool is_evicted() const { return mirror_.is_evicted(); }

  /// From then on the region is pinned host memory, and no other member has anything to do.
  /// No command may be using it.
  void move_to_host();
  bool is_on_host() const { return mirror_.is_on_host(); }

  Device& device;
  Writers writers;
  std::uint64_t last_use = 0; ///< By a command, on the directory's count.

private:
  AddressRange fetch_window(AddressRange page, PageStates::Run run, Residency target) const;
  void hide_from_host();
  bool upload_changes(AddressRange pages);
  bool take_from_host(AddressRange pages, AddressRange discarded);

  Mirror mirror_;
  PageStates states_;
  HotPages hot_pages_;
  std::size_t block_bytes_ = os::page_bytes();
  std::size_t faults_ = 0; ///< Since the device last used the region.
};

/// An aligned integer of 1, 2, 4 or 8 bytes, which another thread may be writing.
[[gnu::no_sanitize("thread")]] inline std::uint64_t read_integer(const void* address,
                                                                 std::size_t bytes) {
  switch (bytes) {
  case 1: return *static_cast<const volatile std::uint8_t*>(address);
  case 2: return *static_cast<const volatile std::uint16_t*>(address);
  case 4: return *static_cast<const volatile std::uint32_t*>(address);
  default: return *static_cast<const volatile std::uint64_t*>(address);
  }
}

} // namespace cliffless::shared
