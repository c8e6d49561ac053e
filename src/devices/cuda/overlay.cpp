// The driver keeps the addresses of device memory reserved and inaccessible on the host. With its
// virtual memory functions, what lies behind an address can also be exchanged.

#include "devices/cuda/context.hpp"
#include "support/error.hpp"

#include <optional>

namespace cliffless::cuda {
namespace {

/// The first that maps host memory as it maps device memory.
constexpr int oldest_driver = 12020;

/// cuBLASLt's functions for cuBLAS count as idle, as they are only called within a native call.
DriverIdentity identity() {
  return {.library = "libcuda.so",
          .files = {"libcuda.so", "libcudadebugger.", "libnvidia-"},
          .known_users = {"libcudart.so", "libcublas.so", "libcublasLt.so", "libcufft.so",
                          "libcurand.so", "libcusolver.so", "libcusparse.so", "libcudnn",
                          "libcutensor.so", "libnpp", "libnvjpeg.so", "libnvrtc",
                          "libnvJitLink.so"},
          .function_start = "cu",
          .idle_functions = {"Synchronize",       "StreamQuery",
                             "EventQuery",        "EventRecord",
                             "EventElapsedTime",  "StreamWaitEvent",
                             "LastError",         "GetError",
                             "GetStatus",         "Destroy",
                             "SetStream",         "GetStream",
                             "PointerMode",       "MathMode",
                             "GetDevice",         "SetDevice",
                             "DeviceGet",         "Current",
                             "GetInfo",           "Malloc",
                             "MemAlloc",          "Free",
                             "CallConfiguration", "__cudaRegister",
                             "__cudaUnregister",  "ChannelDesc",
                             "GetVersion",        "nvrtc",
                             "nvJitLink",         "HeuristicsCache",
                             "ShutdownCtx",       "Lt_for_cublas"},
          .lookup_functions = {"GetProcAddress", "GetDriverEntryPoint", "GetExportTable"},
          .untracked_functions = {"HostFunc", "AddCallback", "HostNode", "GraphAddNode",
                                  "BeginCapture", "Ipc", "Peer", "cublasXt", "XtSetGPUs"}};
}

/// What has been mapped of it outlives this handle.
class PhysicalMemory {
public:
  PhysicalMemory(const Context& context, Location location, std::size_t bytes)
      : context_(context), bytes_(bytes) {
    const PhysicalProperties properties{.location = location};
    context.check(context.driver.cuMemCreate(&handle_, bytes, &properties, 0));
  }
  PhysicalMemory(const PhysicalMemory&) = delete;
  ~PhysicalMemory() { std::ignore = context_.driver.cuMemRelease(handle_); }

  void map_at(void* address, Location user) const {
    context_.check(context_.driver.cuMemMap(address, bytes_, 0, handle_, 0));
    const AccessRight right{user};
    const Result result = context_.driver.cuMemSetAccess(address, bytes_, &right, 1);
    if (result.status != Status::success) std::ignore = context_.driver.cuMemUnmap(address, bytes_);
    context_.check(result);
  }

private:
  const Context& context_;
  const std::size_t bytes_;
  PhysicalHandle handle_ = 0;
};

class CudaOverlayMemory final : public OverlayMemory {
public:
  CudaOverlayMemory(Context& context, DeviceHandle device)
      : context_(context), driver_(context.driver), gpu_{Location::Type::device, device} {}

  const DriverIdentity& driver() const override { return identity_; }

  std::byte* reserve(std::size_t bytes, std::size_t alignment) override {
    const Context::Current current(context_);
    void* address = nullptr;
    context_.check(driver_.cuMemAddressReserve(&address, bytes, alignment, nullptr, 0));
    return static_cast<std::byte*>(address);
  }

  void release(std::byte* address, std::size_t bytes, bool has_memory) noexcept override {
    ignoring_errors([&] {
      if (has_memory) std::ignore = driver_.cuMemUnmap(address, bytes);
      std::ignore = driver_.cuMemAddressFree(address, bytes);
    });
  }

  bool commit(std::byte* address, std::size_t bytes) override try {
    const Context::Current current(context_);
    PhysicalMemory(context_, gpu_, bytes).map_at(address, gpu_);
    return true;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    return false;
  }

  void decommit(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    context_.check(driver_.cuMemUnmap(address, bytes));
  }

  bool can_move_to_host() override {
    if (const std::optional<int> answer = attribute(DeviceAttribute::maps_host_memory))
      return *answer != 0;
    // A driver that does not know the question can only be tried.
    const Context::Current current(context_);
    const PhysicalProperties properties{.location = nearest_host_memory()};
    PhysicalHandle handle = 0;
    if (driver_.cuMemCreate(&handle, granule, &properties, 0).status != Status::success)
      return false;
    context_.check(driver_.cuMemRelease(handle));
    return true;
  }

  void move_to_host(std::byte* address, std::size_t bytes, const std::byte* contents) override {
    const Context::Current current(context_);
    const Location host_memory = nearest_host_memory();
    const PhysicalMemory memory(context_, host_memory, bytes);
    copy_into(memory, contents, bytes);
    if (contents == address) decommit(address, bytes);
    memory.map_at(address, gpu_);

    const auto grant = [&](Location user) {
      const AccessRight right{user};
      return driver_.cuMemSetAccess(address, bytes, &right, 1);
    };
    context_.check(grant(host_memory));
    int count = 0;
    context_.check(driver_.cuDeviceGetCount(&count));
    // A GPU that cannot have it faults if it tries.
    for (int other = 0; other < count; ++other)
      if (other != gpu_.id) std::ignore = grant({Location::Type::device, other});
  }

  bool is_current() override {
    ContextHandle current = nullptr;
    context_.check_unless_exiting(driver_.cuCtxGetCurrent(&current));
    // CUDA's runtime gives a thread without a context that of the first GPU.
    return current ? current == context_.handle_if_created() : gpu_.id == 0;
  }

  void wait_for_native_work() override {
    if (!context_.handle_if_created() || !driver_.cuCtxSynchronize.address) return;
    const Context::Current current(context_);
    context_.check_unless_exiting(driver_.cuCtxSynchronize());
  }

  bool pin(std::byte* address, std::size_t bytes) override {
    const Context::Current current(context_);
    return driver_.cuMemHostRegister(address, bytes, host_portable_and_mapped).status ==
           Status::success;
  }

  void unpin(std::byte* address) noexcept override {
    ignoring_errors([&] { std::ignore = driver_.cuMemHostUnregister(address); });
  }

private:
  /// Nothing if the driver is too old to know it.
  std::optional<int> attribute(DeviceAttribute which) const {
    int value = 0;
    const Result result = driver_.cuDeviceGetAttribute(&value, which, gpu_.id);
    return result.status == Status::success ? std::optional(value) : std::nullopt;
  }

  Location nearest_host_memory() const {
    // It is -1 on a system without NUMA.
    return {Location::Type::host_node,
            std::max(attribute(DeviceAttribute::nearest_host_node).value_or(0), 0)};
  }

  template <typename Calls> void ignoring_errors(Calls calls) noexcept {
    try {
      const Context::Current current(context_);
      calls();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
      // The error is sticky, so the next call reports it.
    }
  }

  void copy_into(const PhysicalMemory& memory, const std::byte* from, std::size_t bytes) {
    bool is_mapped = false;
    const auto unmap = [&](std::byte* address) { release(address, bytes, is_mapped); };
    const std::unique_ptr<std::byte, decltype(unmap)> to(reserve(bytes, granule), unmap);
    memory.map_at(to.get(), gpu_);
    is_mapped = true;
    const std::unique_ptr<Stream> stream = create_stream(context_);
    stream->wait(stream->copy(to.get(), from, bytes, nullptr));
  }

  Context& context_;
  const Driver& driver_;
  const Location gpu_;
  const DriverIdentity identity_ = identity();
};

} // namespace

std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context, DeviceHandle device) {
  if (context.driver.version < oldest_driver ||
      context.attribute(DeviceAttribute::manages_virtual_memory) == 0)
    return nullptr;
  return std::make_unique<CudaOverlayMemory>(context, device);
}

} // namespace cliffless::cuda
