// ROCm maps virtual memory in the GPU's page tables alone, and keeps its addresses reserved and
// inaccessible on the host. So the host's pages can lie over it, as with CUDA. Three things differ.
//
// - It cannot map host memory into a reservation. To move to the host, we free the reservation, put
//   ordinary pages at its addresses and register those, which the GPU then sees at the same place.
// - A change of the mapping returns before the GPU sees it. See await_page_tables().
// - Some calls report success when they have failed. So every new mapping is tried out.
//
// docs/internals/hip.md has the sources. probe.cpp tests all of this before any is relied on.
#include "devices/hip/overlay.hpp"

#include "devices/gpu/virtual_memory.hpp"
#include "devices/hip/address_space.hpp"
#include "devices/hip/probe.hpp"
#include "os/lifecycle.hpp"
#include "os/mappings.hpp"

#include <set>
#include <thread>
#include <utility>

namespace cliffless::hip {
namespace {

/// The time after which owners of the affected cards no longer lose stores to a new mapping.
constexpr std::chrono::milliseconds page_table_delay{2};

/// ROCm's libraries, such as rocBLAS, import HIP's functions as a program does. So their calls to
/// HIP are guarded, and they need not be known.
DriverIdentity identity() {
  return {
      .library = "libamdhip64.so",
      .files = {"libamdhip64.so", "libhsa-runtime64.", "libhsakmt.", "libamd_comgr.", "libdrm",
                "librocprofiler-register."},
      .function_start = "hip",
      .idle_functions = {"Synchronize",       "StreamQuery",     "EventQuery",      "EventRecord",
                         "EventElapsedTime",  "StreamWaitEvent", "LastError",       "GetError",
                         "Destroy",           "GetDevice",       "SetDevice",       "DeviceGet",
                         "Current",           "GetInfo",         "Malloc",          "Free",
                         "CallConfiguration", "__hipRegister",   "__hipUnregister", "ChannelDesc",
                         "GetVersion"},
      .lookup_functions = {"GetProcAddress", "GetDriverEntryPoint"},
      .untracked_functions = {"HostFunc", "AddCallback", "HostNode", "GraphAddNode", "BeginCapture",
                              "Ipc", "Peer"}};
}

class HipOverlayMemory final : public gpu::VirtualMemory {
public:
  explicit HipOverlayMemory(Context& context) : VirtualMemory(context, identity()), hip_(context) {}

  std::byte* reserve(std::size_t bytes, std::size_t alignment) override {
    const Context::Current current(context_);
    const AddressRange wanted = addresses().take(bytes, std::max(alignment, granule));
    void* given = nullptr;
    // ROCm ignores the alignment, and takes the address as a wish.
    const bool has_any =
        !wanted.empty() &&
        driver_.reserve_addresses(&given, bytes, 0, wanted.data(), 0).status == Status::success;
    if (has_any && given == wanted.data()) return wanted.data();
    if (has_any) std::ignore = driver_.free_addresses(given, bytes);
    addresses().give_back(wanted.begin);
    throw Error(Error::Kind::out_of_memory, "ROCm does not reserve the addresses that are needed");
  }

  void release(std::byte* address, std::size_t bytes, bool has_memory) noexcept override {
    if (take_from_host_ranges(address)) {
      unpin(address);
      os::unmap(AddressRange::of(address, bytes));
    } else {
      if (has_memory) ignoring_errors([&] { decommit(address, bytes); });
      VirtualMemory::release(address, bytes, /*has_memory=*/false);
    }
    addresses().give_back(address_of(address));
  }

  /// Whatever goes wrong counts as too little memory, so that the caller moves to the host.
  bool commit(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    const gpu::PhysicalProperties properties{.location = gpu_};
    gpu::PhysicalHandle handle = 0;
    if (driver_.create_physical(&handle, bytes, &properties, 0).status != Status::success)
      return false;
    // To unmap what is not mapped would crash.
    const bool is_mapped = driver_.map(address, bytes, 0, handle, 0).status == Status::success &&
                           context_.allocation_at(address).data() == address;
    const gpu::AccessRight right{gpu_};
    const bool is_accessible =
        is_mapped && driver_.set_access(address, bytes, &right, 1).status == Status::success;
    std::ignore = driver_.release_physical(handle);
    if (is_accessible && await_page_tables() && keeps_stores(address, bytes)) return true;
    if (is_mapped) decommit(address, bytes);
    return false;
  }

  void decommit(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    VirtualMemory::decommit(address, bytes);
    free_fence_pages();
    // If this fails, the next mapping waits.
    std::ignore = await_page_tables();
  }

  bool can_move_to_host() override {
    std::call_once(is_probed_, [&] {
      obstacle_ = probe(*this, hip_);
      is_trusted_ = obstacle_.empty();
    });
    return is_trusted_;
  }

  std::string obstacle() const override { return obstacle_; }

  void move_to_host(std::byte* address, std::size_t bytes, const std::byte* contents) override {
    const Context::Current current(context_);
    const AddressRange pages = copy_to_new_pages(contents, bytes);
    try {
      if (contents == address) decommit(address, bytes);
    } catch (const Error&) {
      os::unmap(pages);
      throw;
    }
    // There is no way back from here. The host keeps its data whatever HIP says.
    std::ignore = driver_.free_addresses(address, bytes);
    add_to_host_ranges(address);
    if (!os::move_pages(pages, address_of(address), os::Source::unmapped) || !pin(address, bytes) ||
        hip_.attributes_of(address).device_address != address)
      fail_to_move();
  }

private:
  static AddressSpace& addresses() { return os::immortal<AddressSpace>(); }

  Stream& stream() {
    std::call_once(has_stream_, [&] { stream_ = gpu::create_stream(context_); });
    return *stream_;
  }

  /// While the probe runs, nothing depends on the memory.
  [[noreturn]] void fail_to_move() {
    constexpr char cause[] = "ROCm does not give the GPU the host's pages at their own addresses";
    if (!is_trusted_) throw Error(Error::Kind::runtime, cause);
    hip_.lose(cause);
  }

  void add_to_host_ranges(std::byte* address) {
    const std::lock_guard lock(mutex_);
    host_ranges_.insert(address);
  }

  bool take_from_host_ranges(std::byte* address) {
    const std::lock_guard lock(mutex_);
    return host_ranges_.erase(address) > 0;
  }

  AddressRange copy_to_new_pages(const std::byte* contents, std::size_t bytes) {
    const AddressRange pages = os::map(bytes, os::Access::read_write);
    if (pages.empty())
      throw Error(Error::Kind::out_of_memory, "the host has no room for shared memory");
    try {
      stream().wait(stream().copy(pages.data(), contents, bytes, nullptr));
    } catch (const Error&) {
      os::unmap(pages);
      throw;
    }
    return pages;
  }

  /// ROCm changes these mappings through the graphics driver, which only queues the update of the
  /// page tables, and flushes no TLB of a compute queue. The compute driver does wait and flush
  /// when it maps memory of its own. So we have it map a page.
  [[nodiscard]] bool await_page_tables() {
    std::this_thread::sleep_for(page_table_delay);
    void* page = nullptr;
    if (driver_.allocate_host(&page, 1, gpu::host_portable_and_mapped).status != Status::success)
      return false;
    const std::lock_guard lock(mutex_);
    fence_pages_.push_back(page);
    return true;
  }

  /// To free waits for all kernels, which a new allocation must not. So there is a page for each
  /// mapping, until any mapping goes.
  void free_fence_pages() {
    std::unique_lock lock(mutex_);
    const std::vector<void*> pages = std::exchange(fence_pages_, {});
    lock.unlock();
    for (void* page : pages) std::ignore = driver_.free_host(page);
  }

  /// Whether what one of HIP's kernels stores at both ends of new memory can be read back.
  bool keeps_stores(std::byte* address, std::size_t bytes) {
    if (context_.place_of(address) != gpu::MemoryPlace::device) return false;
    const std::uint32_t sent = 0xC11F'0000 + ++trials_ % 0x8000;
    const std::array ends = {address, address + bytes - sizeof sent};
    const auto store = [&](std::uint32_t word) {
      for (std::byte* end : ends)
        stream().wait(stream().fill(end, std::as_bytes(std::span(&word, 1)), 1, nullptr));
    };
    store(sent);
    const bool has_kept = std::ranges::all_of(ends, [&](const std::byte* end) {
      std::uint32_t received = 0;
      stream().wait(stream().copy(&received, end, sizeof received, nullptr));
      return received == sent;
    });
    // Programs do count on new memory being zero, as it happens to be elsewhere.
    store(0);
    return has_kept;
  }

  Context& hip_;
  std::once_flag has_stream_, is_probed_;
  std::unique_ptr<Stream> stream_;
  std::string obstacle_;
  std::atomic<bool> is_trusted_ = false;
  std::atomic<std::uint32_t> trials_ = 0;

  os::LeafMutex mutex_;              ///< Guards what follows.
  std::set<std::byte*> host_ranges_; ///< Those that are no longer HIP's reservations.
  std::vector<void*> fence_pages_;
};

} // namespace

std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context) {
  if (context.attribute(DeviceAttribute::manages_virtual_memory) == 0) return nullptr;
  return std::make_unique<HipOverlayMemory>(context);
}

} // namespace cliffless::hip
