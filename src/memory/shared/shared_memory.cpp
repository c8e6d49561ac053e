#include "memory/shared/shared_memory.hpp"

#include "jit/pointees.hpp"
#include "memory/mpi/library.hpp"
#include "memory/mpi/requests.hpp"
#include "memory/shared/directory.hpp"
#include "memory/shared/heap.hpp"
#include "memory/shared/process_monitor.hpp"
#include "os/fault_ranges.hpp"
#include "os/lifecycle.hpp"
#include "os/process.hpp"
#include "record/remarks.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

namespace cliffless::shared {
namespace {

constexpr std::size_t greatest_download_at_exit = 16 * mebibyte;

/// What the allocations of one device share.
struct Pool {
  explicit Pool(Device& device);

  /// The device must have no mirrors yet.
  void use_host_memory(const Device& device, const std::string& reason);

  bool can_mirror = true;
  /// Libraries use scalars on the host, which pins their pools. So those have pools of their own.
  Heap scalars, arrays;
  std::optional<Transfers> transfers;
};

constexpr std::size_t greatest_scalar_bytes = 256;

/// Records a cause of pinned memory, and prints the first.
void report_pinning(const std::string& remark);

void on_pinning(const std::string& cause) {
  report_pinning("some shared memory is pinned host memory: " + cause);
}

struct State {
  Directory directory{os::mapping_limit() / 4, on_pinning};
  Remarks remarks{"shared-memory.txt"};
  std::atomic<unsigned> native_calls = 0;
  std::atomic<bool> has_warned = settings().shared_memory == SharedPlacement::host;
  std::atomic<bool> has_fallen_back = false, is_forked = false;
  os::Mutex<os::Rank::shared_pools> pools_mutex;
  std::map<Device*, Pool> pools;
};

State& state() {
  static State* const instance = [] {
    static constexpr os::ForkHandlers on_fork{.in_child = [] {
      state().is_forked = true;
      detail::has_mirrors = false;
    }};
    os::at_fork(os::ForkPhase::shared_memory, on_fork);
    return new State;
  }();
  return *instance;
}

void report_pinning(const std::string& remark) {
  state().remarks.add(remark);
  if (!state().has_warned.exchange(true))
    std::fprintf(stderr, "cliffless: warning: %s. Kernels that use it are far slower.\n",
                 remark.c_str());
}

/// Returns pinned host memory, and records why, if the device's memory can never be used.
Address add_region(Device& device, Pool& pool, std::size_t bytes, std::size_t alignment) {
  try {
    if (!pool.transfers) pool.transfers.emplace(device);
    const auto region = std::make_shared<Region>(device, *pool.transfers, bytes, alignment);
    if (region->is_evicted() &&
        (bytes > device.properties().memory_bytes ||
         state().directory.evicted_bytes() + bytes > os::machine_memory().physical))
      throw Error(Error::Kind::out_of_memory, "the device is full");
    state().directory.add(region);
    detail::has_mirrors = true;
    return region->range().begin;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    // If this fails too, nothing is pinned.
    void* pinned = device.allocate(bytes, alignment, MemoryKind::host);
    on_pinning(error.what());
    return address_of(pinned);
  }
}

Heap::Grow growth_of(Pool& pool, Device& device) {
  return [&pool, &device](std::size_t bytes, std::size_t alignment) {
    return pool.can_mirror && !state().has_fallen_back
               ? add_region(device, pool, bytes, alignment)
               : address_of(device.allocate(bytes, alignment, MemoryKind::host));
  };
}

Pool::Pool(Device& device)
    : scalars(OverlayMemory::granule, growth_of(*this, device)),
      arrays(OverlayMemory::granule, growth_of(*this, device)) {
  OverlayMemory* memory = device.overlay_memory();
  // After a fallback the driver is spared the question, which it may only answer by a trial.
  if (state().has_fallen_back)
    can_mirror = false;
  else if (!memory || !memory->can_move_to_host())
    use_host_memory(device, memory ? memory->obstacle() : OverlayMemory::no_remapping);
}

void Pool::use_host_memory(const Device& device, const std::string& reason) {
  if (std::exchange(can_mirror, false))
    report_pinning("the shared memory of " + device.properties().name +
                   " is pinned host memory: " + reason);
}

/// Needs the lock of the pools.
Pool& pool_of(Device& device) { return state().pools.try_emplace(&device, device).first->second; }

constinit std::atomic<const FaultListener*> fault_listener = nullptr;
/// The listener needs to be told of new libraries.
constinit std::atomic<bool> listener_needs_libraries = false;

/// Lasts while the host gets pages, and asks the listener first.
class HostFaultScope {
public:
  static inline constinit std::atomic<unsigned> count = 0;

  HostFaultScope() { ++count; }
  HostFaultScope(const HostFaultScope&) = delete;
  ~HostFaultScope() { --count; }

  /// As FaultListener::before_host_access.
  bool notify_listener(Address address) const {
    const FaultListener* listener = fault_listener;
    return listener && listener->before_host_access(address);
  }
};

bool serve_fault(Address address, bool writes, os::ThreadId faulting) {
  if (const auto prepare = before_host_fault.load()) prepare();
  const HostFaultScope scope;
  return scope.notify_listener(address) || state().directory.resolve(address, writes, faulting);
}

void begin_native_call() {
  if (state().is_forked) return;
  ++state().native_calls;
  if (const FaultListener* listener = fault_listener) listener->before_native_call();
  state().directory.begin_native_call();
}

void end_native_call() {
  if (state().is_forked) return;
  state().directory.end_native_call();
  --state().native_calls;
}

constexpr ProcessListener process_listener{serve_fault, notice_new_libraries, begin_native_call,
                                           end_native_call,
                                           [] { state().directory.note_native_work(); }};

/// As FaultListener::on_fallback.
bool notify_of_fallback(const std::string& reason) {
  if (const FaultListener* listener = fault_listener; listener && !listener->on_fallback(reason))
    return false;
  listener_needs_libraries = false;
  return true;
}

/// Prepares the process for memory that faults, or falls back.
void prepare_process(Device& device) {
  if (state().has_fallen_back) return;
  if (settings().shared_memory == SharedPlacement::host) return fall_back("CLIFFLESS_SHARED=host");
  if (const std::lock_guard lock(state().pools_mutex); !pool_of(device).can_mirror) return;
  const DriverIdentity& driver = device.overlay_memory()->driver();
  const FallbackReason reason = monitor_process(driver, process_listener);
  if (reason && notify_of_fallback(*reason)) fall_back(*reason);
  if (reason || watches(driver)) return;
  const std::lock_guard lock(state().pools_mutex);
  pool_of(device).use_host_memory(device, "a device of another kind was the first to move USM");
}

/// A device reaches no other device's memory, but all of them reach the host's.
void make_reachable(const Device& device, Address address) {
  if (!os::in_fault_range(address)) return;
  const Directory::RegionPtr region = state().directory.mirror_at(address);
  if (!region || &region->device == &device) return;
  const HostFaultScope scope;
  scope.notify_listener(address);
  state().directory.share_with(device, address);
}

/// What a kernel may do with shared memory.
std::vector<DeviceUse> uses_of(const Device& device, std::span<const std::byte> closure,
                               const Geometry& geometry, const Signature& signature,
                               const AllocationFinder& allocations) {
  Pointees pointees(signature.addresses, closure, geometry, allocations);
  std::vector<DeviceUse> uses;
  std::optional<DeviceAccess> access_to_all;
  for (const Reach::Pointer& pointer : signature.reach.pointers) {
    const DeviceAccess access = pointer.written ? DeviceAccess::write : DeviceAccess::read;
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    make_reachable(device, pointee ? pointee->start : pointees.value_of(pointer.offset));
    if (!pointee)
      access_to_all = std::max(access, access_to_all.value_or(access));
    else if (os::in_fault_range(pointee->start))
      uses.push_back({{pointee->start, pointee->start + pointee->bytes}, access});
  }
  if (signature.reach.is_unbounded) {
    access_to_all = DeviceAccess::write;
    // Any word of the closure may be a pointer.
    for (std::size_t offset = 0; offset < closure.size(); offset += sizeof(Address))
      make_reachable(device, pointees.value_of(offset));
  }

  if (access_to_all == DeviceAccess::write) uses.clear();
  if (access_to_all) uses.push_back({all_addresses, *access_to_all});
  return uses;
}

} // namespace

void* allocate(Device& device, std::size_t bytes, std::size_t alignment) {
  if (std::max(bytes, alignment) >= os::address_limit())
    throw Error(Error::Kind::out_of_memory,
                "cannot allocate " + std::to_string(bytes) +
                    " bytes of shared memory: no machine has that much");
  prepare_process(device);
  const os::SignalDeferral deferral;
  const std::lock_guard lock(state().pools_mutex);
  Pool& pool = pool_of(device);
  return pointer_to(
      (bytes <= greatest_scalar_bytes ? pool.scalars : pool.arrays).allocate(bytes, alignment));
}

bool evict_for(Device& device, std::size_t bytes) {
  if (!is_active()) return false;
  const os::SignalDeferral deferral;
  return state().directory.evict_for(device, bytes);
}

bool is_any_evicted(AddressRange bytes) {
  if (!is_active()) return false;
  const os::SignalDeferral deferral;
  return state().directory.is_any_evicted(bytes);
}

void free(Device& device, void* address) {
  // The destructors that a child runs at exit must leave the parent's device alone.
  if (state().is_forked) return;
  const os::SignalDeferral deferral;
  std::unique_lock lock(state().pools_mutex);
  Pool& pool = pool_of(device);
  Heap& heap = pool.scalars.owns(address_of(address)) ? pool.scalars : pool.arrays;
  const std::optional<AddressRange> chunk = heap.free(address_of(address));
  lock.unlock();
  if (chunk && !state().directory.remove(chunk->begin))
    device.free(chunk->data(), chunk->size(), MemoryKind::host);
}

Ticket Commands::launch(const Executable& executable, std::span<const std::byte> closure,
                        const Geometry& geometry, const std::shared_ptr<Timing>& timing,
                        const Signature& signature, const AllocationFinder& allocations) {
  const std::vector<DeviceUse> uses = uses_of(device_, closure, geometry, signature, allocations);
  if (uses.empty()) return stream_.launch(executable, closure, geometry, timing);
  Directory::DevicePin pin(state().directory, device_, uses);
  return pin.submitted(stream_, stream_.launch(executable, closure, geometry, timing));
}

Ticket Commands::copy(void* to, const void* from, std::size_t bytes,
                      const std::shared_ptr<Timing>& timing) {
  if (bytes == 0 || (!os::in_fault_range(to) && !os::in_fault_range(from)))
    return stream_.copy(to, from, bytes, timing);
  make_reachable(device_, address_of(to));
  make_reachable(device_, address_of(from));
  Directory::DevicePin pin(state().directory, device_, AddressRange::of(to, bytes), from);
  return pin.submitted(stream_, stream_.copy(to, from, bytes, timing));
}

Ticket Commands::fill(void* to, std::span<const std::byte> pattern, std::size_t count,
                      const std::shared_ptr<Timing>& timing) {
  if (!os::in_fault_range(to)) return stream_.fill(to, pattern, count, timing);
  make_reachable(device_, address_of(to));
  const DeviceUse use{AddressRange::of(to, pattern.size() * count), DeviceAccess::overwrite};
  Directory::DevicePin pin(state().directory, device_, {&use, 1});
  return pin.submitted(stream_, stream_.fill(to, pattern, count, timing));
}

void Commands::prefetch(const void* address, std::size_t bytes) {
  if (!os::in_fault_range(address)) return;
  const DeviceUse use{AddressRange::of(address, bytes), DeviceAccess::read};
  const Directory::DevicePin pin(state().directory, device_, {&use, 1});
}

std::size_t Commands::bytes_in_one_place(const void* from, std::size_t bytes) const {
  return os::in_fault_range(from)
             ? state().directory.first_run(AddressRange::of(from, bytes)).size()
             : bytes;
}

void fall_back(const std::string& reason) {
  if (state().has_fallen_back && !is_active()) return;
  const std::lock_guard lock(state().pools_mutex);
  if (!state().has_fallen_back.exchange(true))
    report_pinning("shared memory is pinned host memory: " + reason);
  state().directory.move_all_to_host();
  detail::has_mirrors = false;
}

void notice_new_libraries() {
  if (!is_active() && !listener_needs_libraries.load(std::memory_order_relaxed) &&
      !mpi::has_open_requests())
    return;
  const os::SignalDeferral deferral;
  const FallbackReason reason = inspect_new_libraries();
  if (reason && notify_of_fallback(*reason) && is_active()) fall_back(*reason);
}

std::optional<std::string> set_fault_listener(const FaultListener& listener,
                                              const DriverIdentity& driver) {
  // We stage shared memory for MPI, but it reads all other memory as it lies.
  if (mpi::library()) return "the program uses MPI";
  fault_listener = &listener;
  FallbackReason reason = monitor_process(driver, process_listener);
  if (!reason) reason = earlier_loan();
  if (!reason) listener_needs_libraries = true;
  return reason;
}

bool await_native_work(Device& device) {
  if (state().native_calls != 0) return false;
  if (OverlayMemory* memory = device.overlay_memory()) state().directory.await_native_work(*memory);
  return true;
}

AddressRange unpooled_pages(AddressRange bytes) {
  const Directory::RegionPtr region = state().directory.mirror_at(bytes.begin);
  return region && bytes.size() >= Heap::greatest_pooled_bytes ? region->range() : AddressRange{};
}

std::optional<std::uint64_t> peek(const void* address, std::size_t bytes) {
  if (!os::in_fault_range(address)) return read_integer(address, bytes);
  const os::SignalDeferral deferral;
  return state().directory.peek(AddressRange::of(address, bytes));
}

void take_from_host(const Device& device, AddressRange bytes) {
  const DeviceUse use{bytes, DeviceAccess::write};
  const Directory::DevicePin pin(state().directory, device, {&use, 1});
}

bool is_serving_host_fault() { return HostFaultScope::count != 0; }

void prepare_for_exit() {
  if (is_active()) state().directory.download_up_to(greatest_download_at_exit);
}

std::vector<std::string> remarks() { return state().remarks.all(); }

} // namespace cliffless::shared
