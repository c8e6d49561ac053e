// The driver keeps the addresses of device memory reserved and inaccessible on the host. With its
// virtual memory functions, what lies behind an address can also be exchanged.

#include "devices/cuda/context.hpp"
#include "devices/gpu/virtual_memory.hpp"

#include <optional>

namespace cliffless::cuda {
namespace {

using gpu::Location, gpu::PhysicalMemory;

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

class CudaOverlayMemory final : public gpu::VirtualMemory {
public:
  explicit CudaOverlayMemory(Context& context)
      : VirtualMemory(context, identity()), cuda_(context.cuda) {}

  bool can_move_to_host() override {
    if (const std::optional<int> answer = attribute(DeviceAttribute::maps_host_memory))
      return *answer != 0;
    // A driver that does not know the question can only be tried.
    const Context::Current current(context_);
    const gpu::PhysicalProperties properties{.location = nearest_host_memory()};
    gpu::PhysicalHandle handle = 0;
    if (driver_.create_physical(&handle, granule, &properties, 0).status != Status::success)
      return false;
    context_.check(driver_.release_physical(handle));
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
      const gpu::AccessRight right{user};
      return driver_.set_access(address, bytes, &right, 1);
    };
    context_.check(grant(host_memory));
    int count = 0;
    context_.check(driver_.device_count(&count));
    // A GPU that cannot have it faults if it tries.
    for (int other = 0; other < count; ++other)
      if (other != gpu_.id) std::ignore = grant({Location::Type::device, other});
  }

private:
  /// Nothing if the driver is too old to know it.
  std::optional<int> attribute(DeviceAttribute which) const {
    int value = 0;
    const Result result = cuda_.cuDeviceGetAttribute(&value, which, gpu_.id);
    return result.status == Status::success ? std::optional(value) : std::nullopt;
  }

  Location nearest_host_memory() const {
    // It is -1 on a system without NUMA.
    return {Location::Type::host_node,
            std::max(attribute(DeviceAttribute::nearest_host_node).value_or(0), 0)};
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

  const Driver& cuda_;
};

} // namespace

std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context) {
  if (context.cuda.version < oldest_driver ||
      context.attribute(DeviceAttribute::manages_virtual_memory) == 0)
    return nullptr;
  return std::make_unique<CudaOverlayMemory>(context);
}

} // namespace cliffless::cuda
