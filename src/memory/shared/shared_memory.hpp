// Shared allocations for a device with memory of its own.
//
// The data lives in device memory, and page faults bring the pages that the host touches, at the
// same address. Where that cannot be made safe, the data is in pinned host memory instead.
//
// Everything here is thread-safe, and fails with cliffless::Error. Devices, and the streams that
// commands go into, must live as long as the process.
#pragma once

#include "jit/jit.hpp"
#include "os/signal_deferral.hpp"
#include "support/address_range.hpp"

#include <atomic>

namespace cliffless::shared {

/// As Device::allocate and Device::free.
void* allocate(Device& device, std::size_t bytes, std::size_t alignment);
void free(Device& device, void* address);

/// Frees some of the device's memory by evicting shared memory, and may wait for the commands that
/// are in streams. False if that cannot make room for so many bytes.
bool evict_for(Device& device, std::size_t bytes);

/// Whether some of these bytes are evicted now.
bool is_any_evicted(AddressRange bytes);

/// Unless null, it is asked to free what a device can spare before a command evicts anything.
inline constinit std::atomic<void (*)(Device&)> release_spare_memory = nullptr;

/// Unless null, it is called before each fault is served, and must take no lock.
inline constinit std::atomic<void (*)()> before_host_fault = nullptr;

namespace detail {
inline constinit std::atomic<bool> has_mirrors = false;
}

/// Until this is true, commands may go straight into their streams.
inline bool is_active() { return detail::has_mirrors.load(std::memory_order_acquire); }

/// Puts commands in a stream as Stream does, after bringing their shared memory to the device.
class Commands {
public:
  Commands(Device& device, Stream& stream) : device_(device), stream_(stream) {}

  Ticket launch(const Executable& executable, std::span<const std::byte> closure,
                const Geometry& geometry, const std::shared_ptr<Timing>& timing,
                const Signature& signature, const AllocationFinder& allocations);
  Ticket copy(void* to, const void* from, std::size_t bytes, const std::shared_ptr<Timing>& timing);
  Ticket fill(void* to, std::span<const std::byte> pattern, std::size_t count,
              const std::shared_ptr<Timing>& timing);
  /// Uploads what the host has changed. It puts nothing in the stream.
  void prefetch(const void* address, std::size_t bytes);

  /// A copy that is cut after this many bytes reads each part where it is.
  std::size_t bytes_in_one_place(const void* from, std::size_t bytes) const;

private:
  const os::SignalDeferral deferral_;
  Device& device_;
  Stream& stream_;
};

/// Makes all shared memory pinned host memory, for good, and records why. It may wait for the
/// commands that are in streams.
void fall_back(const std::string& reason);

/// Deals with the libraries that were loaded since the last call, which may mean to fall back.
/// Cheap if there are none. It may take the dynamic loader's lock, so no lock should be held.
void notice_new_libraries();

/// Keeps the current values of some memory elsewhere, so it must be told of any access to it.
struct FaultListener {
  /// Comes before a fault is served, and before a region moves to the host. True if the fault was
  /// on the listener's own memory.
  bool (*before_host_access)(Address address);
  /// Comes before the fallback, with its reason. False if it is to be told again later.
  bool (*on_fallback)(const std::string& reason);
  /// Comes before another user of a driver is called, which may then use any USM.
  void (*before_native_call)();
};

/// Waits for the work that other users of the device's driver have started. False if one of them is
/// being called, in which case it may have been too late for before_native_call().
bool await_native_work(Device& device);

/// Starts to serve faults and to watch for libraries, as the first shared allocation does. Returns
/// the fallback reason if there is one. No lock should be held. There is one listener at most.
std::optional<std::string> set_fault_listener(const FaultListener& listener,
                                              const DriverIdentity& driver);

/// The pages of a shared allocation that lives on its device, if they move to the host apart
/// from all others. Otherwise empty.
AddressRange unpooled_pages(AddressRange bytes);

/// Uploads what the host has changed, and makes its next access to any of the bytes fault.
void take_from_host(const Device& device, AddressRange bytes);

/// An aligned integer in memory that the host can use, unless to read it would fault.
std::optional<std::uint64_t> peek(const void* address, std::size_t bytes);

/// Whether the host may be about to get pages for which the listener has been asked already.
bool is_serving_host_fault();

/// Gives the host as much as is cheap, for the destructors that run after the driver has shut down.
void prepare_for_exit();

/// One for each cause that has put shared memory on the host.
std::vector<std::string> remarks();

} // namespace cliffless::shared
