#include "mock_cuda.hpp"

#include "mock_driver.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <sys/mman.h>
#include <unistd.h>

namespace cliffless::gpu {

struct OpaqueFunction {
  bool replicates;
  int max_dynamic_shared_bytes = 48 * 1024 - test::MockGpu::static_shared_bytes;
};

} // namespace cliffless::gpu

namespace cliffless::cuda {

using namespace gpu;
using namespace mock;

struct OpaqueLink {
  char* log;
  std::string cubin;
};

/// It keeps what the mock looks at of the parameters.
struct OpaqueNode {
  explicit OpaqueNode(const KernelNode& kernel)
      : kernel(kernel), closure(parameter<std::uint64_t>(kernel.parameters, 0)),
        arguments(parameter<LaunchArguments>(kernel.parameters, 1)) {}

  KernelNode kernel;
  std::uint64_t closure;
  LaunchArguments arguments;
};

/// Only chains are taken.
struct OpaqueGraph {
  std::list<OpaqueNode> nodes;
};

struct OpaqueExecutableGraph {
  std::vector<std::pair<const OpaqueNode*, OpaqueNode>> nodes; ///< Each original, and its copy.
};

namespace {

constexpr Status invalid_context{201};

std::array<OpaqueContext, 3> primary_contexts;
std::list<OpaqueFunction> functions;

/// -1 for any other context.
DeviceHandle device_of(ContextHandle context) {
  for (DeviceHandle device = 0; device < std::ssize(primary_contexts); ++device)
    if (context == &primary_contexts[device]) return device;
  return -1;
}

template <typename Body> Status in_context(const char* function, Body body) {
  return device_of(test::current_mock_context()) >= 0 ? call(function, body) : invalid_context;
}

bool are_peers(DeviceHandle device, DeviceHandle other) { return device + other == 1; }

std::pair<int, int> current_device_and(ContextHandle peer) {
  return {device_of(test::current_mock_context()), device_of(peer)};
}

template <typename T> Status set_memory(void* to, T value, std::size_t count, StreamHandle stream) {
  return in_context("cuMemset", [&] { return enqueue_fill(to, value, count, stream); });
}

std::function<void()> replicate(std::uint64_t threads, void** parameters) {
  auto* words = parameter<__uint128_t*>(parameters, 0);
  const auto count = parameter<std::uint64_t>(parameters, 1);
  const auto period = parameter<std::uint64_t>(parameters, 2);
  const auto stride = parameter<std::uint64_t>(parameters, 3);
  return [=] {
    for (std::uint64_t thread = 0; thread < std::min(threads, stride); ++thread)
      for (std::uint64_t index = thread; index < count; index += stride)
        words[index] = words[thread % period];
  };
}

} // namespace

extern "C" {

Status cuInit(unsigned) {
  return call("cuInit", [] { std::atexit([] { std::fputs("the driver shuts down", stderr); }); });
}

Status cuDriverGetVersion(int* version) {
  return call("cuDriverGetVersion", [&] { *version = mock_gpu().driver_version; });
}

Status cuGetErrorName(Status, const char** name) {
  return call("cuGetErrorName", [&] { *name = "CUDA_ERROR_MOCK"; });
}

Status cuGetErrorString(Status status, const char** text) {
  return call("cuGetErrorString",
              [&] { *text = status == Status::out_of_memory ? "out of memory" : "the cause"; });
}

Status cuDeviceGetCount(int* count) {
  return call("cuDeviceGetCount", [&] { *count = mock_gpu().device_count; });
}

Status cuDeviceGet(DeviceHandle* device, int ordinal) {
  return call("cuDeviceGet", [&] { *device = ordinal; });
}

Status cuDeviceGetName(char* name, int size, DeviceHandle) {
  return call("cuDeviceGetName", [&] { std::strncpy(name, "Mock GPU", size); });
}

Status cuDeviceGetUuid_v2(unsigned char* uuid, DeviceHandle) {
  for (unsigned char i = 0; i < 16; ++i) uuid[i] = i;
  return Status::success;
}

Status cuDeviceGetAttribute(int* value, DeviceAttribute attribute, DeviceHandle) {
  if (attribute == DeviceAttribute::maps_host_memory) {
    *value = mock_gpu().maps_host_memory.value_or(0);
    return success_if(mock_gpu().maps_host_memory.has_value());
  }
  *value = [&] {
    switch (attribute) {
    case DeviceAttribute::max_block_z: return 64;
    case DeviceAttribute::max_shared_bytes: return 48 * 1024;
    case DeviceAttribute::max_shared_bytes_on_request: return 96 * 1024;
    case DeviceAttribute::multiprocessors: return test::MockGpu::multiprocessors;
    case DeviceAttribute::pci_domain: return 0;
    case DeviceAttribute::pci_bus: return 0x3B;
    case DeviceAttribute::pci_slot: return 1;
    case DeviceAttribute::pci_ids: return 0x233010DE;
    case DeviceAttribute::memory_clock_khz: return 2'619'000;
    case DeviceAttribute::memory_bus_bits: return 5120;
    case DeviceAttribute::capability_major: return mock_gpu().capability / 10;
    case DeviceAttribute::capability_minor: return mock_gpu().capability % 10;
    default: return 1024;
    }
  }();
  return Status::success;
}

Status cuDeviceTotalMem_v2(std::size_t* bytes, DeviceHandle) {
  return call("cuDeviceTotalMem", [&] { *bytes = mock_gpu().memory_bytes; });
}

Status cuMemGetInfo_v2(std::size_t* available, std::size_t* total) {
  return call("cuMemGetInfo", [&] {
    *available = available_bytes();
    *total = mock_gpu().memory_bytes;
  });
}

Status cuDevicePrimaryCtxRetain(ContextHandle* context, DeviceHandle device) {
  return call("cuDevicePrimaryCtxRetain", [&] { *context = &primary_contexts.at(device); });
}

Status cuCtxGetCurrent(ContextHandle* context) {
  return call("cuCtxGetCurrent", [&] { *context = test::current_mock_context(); });
}

Status cuCtxSetCurrent(ContextHandle context) {
  return call("cuCtxSetCurrent", [&] { test::current_mock_context() = context; });
}

Status cuDeviceCanAccessPeer(int* answer, DeviceHandle device, DeviceHandle peer) {
  return call("cuDeviceCanAccessPeer", [&] { *answer = are_peers(device, peer); });
}

Status cuDeviceGetP2PAttribute(int* answer, PeerAttribute, DeviceHandle, DeviceHandle) {
  return call("cuDeviceGetP2PAttribute", [&] { *answer = mock_gpu().has_peer_atomics; });
}

Status cuCtxEnablePeerAccess(ContextHandle peer, unsigned flags) {
  return in_context("cuCtxEnablePeerAccess", [&] {
    const auto pair = current_device_and(peer);
    if (flags != 0 || !are_peers(pair.first, pair.second)) return Status::invalid_value;
    return success_if(mock_gpu().peers.insert(pair).second, peer_already_enabled);
  });
}

Status cuCtxDisablePeerAccess(ContextHandle peer) {
  return in_context("cuCtxDisablePeerAccess", [&] {
    return success_if(mock_gpu().peers.erase(current_device_and(peer)) > 0, peer_not_enabled);
  });
}

Status cuMemAlloc_v2(void** address, std::size_t bytes) {
  return in_context("cuMemAlloc", [&] { return allocate(address, bytes, Place::device); });
}

Status cuMemHostAlloc(void** address, std::size_t bytes, unsigned) {
  return in_context("cuMemHostAlloc", [&] { return allocate(address, bytes, Place::pinned); });
}

Status cuMemFree_v2(void* address) {
  return in_context("cuMemFree", [&] { return release(address, Place::device); });
}

Status cuMemFreeHost(void* address) {
  return in_context("cuMemFreeHost", [&] { return release(address, Place::pinned); });
}

Status cuMemHostRegister_v2(void*, std::size_t, unsigned) {
  return in_context("cuMemHostRegister", [] {});
}

Status cuMemHostUnregister(void*) {
  return in_context("cuMemHostUnregister", [] {});
}

Status cuMemCreate(PhysicalHandle* handle, std::size_t bytes, const PhysicalProperties* properties,
                   std::uint64_t) {
  return call("cuMemCreate", [&] { return create_physical(handle, bytes, properties->location); });
}

Status cuMemRelease(PhysicalHandle handle) {
  return call("cuMemRelease", [&] { return success_if(close(handle) == 0); });
}

Status cuMemAddressReserve(void** address, std::size_t bytes, std::size_t, void*, std::uint64_t) {
  return call("cuMemAddressReserve", [&] {
    *address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  });
}

Status cuMemAddressFree(void* address, std::size_t bytes) {
  return call("cuMemAddressFree", [&] { munmap(address, bytes); });
}

Status cuMemMap(void* address, std::size_t bytes, std::size_t, PhysicalHandle handle,
                std::uint64_t) {
  return call("cuMemMap", [&] {
    auto* view =
        static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, handle, 0));
    return success_if(
        blocks.emplace(static_cast<const char*>(address), Block{bytes, Place::device, view})
            .second &&
        mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, handle, 0) == address);
  });
}

Status cuMemUnmap(void* address, std::size_t) {
  return call("cuMemUnmap", [&] {
    const auto block = blocks.extract(static_cast<const char*>(address));
    return success_if(block && munmap(block.mapped().view, block.mapped().bytes) == 0);
  });
}

Status cuMemSetAccess(void* address, std::size_t, const AccessRight*, std::size_t) {
  return call("cuMemSetAccess", [&] { return success_if(block_of(address) != nullptr); });
}

Status cuPointerGetAttributes(unsigned, const PointerAttribute* attribute, void* const* answer,
                              const void* address) {
  const Block* block = block_of(address);
  if (block && *attribute == PointerAttribute::memory_type)
    *static_cast<MemoryType*>(*answer) =
        block->place == Place::device ? MemoryType::device : MemoryType::host;
  if (block && *attribute == PointerAttribute::range_size)
    *static_cast<std::size_t*>(*answer) = block->bytes;
  if (block && *attribute == PointerAttribute::range_start)
    *static_cast<const char**>(*answer) =
        blocks.lower_bound(static_cast<const char*>(address))->first;
  return Status::success;
}

Status cuMemcpyAsync(void* to, const void* from, std::size_t bytes, StreamHandle stream) {
  return in_context("cuMemcpyAsync", [&] { enqueue_copy(to, from, bytes, stream); });
}

Status cuMemsetD8Async(void* to, unsigned char value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status cuMemsetD16Async(void* to, unsigned short value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status cuMemsetD32Async(void* to, unsigned value, std::size_t count, StreamHandle stream) {
  return set_memory(to, value, count, stream);
}

Status cuStreamCreate(StreamHandle* stream, unsigned) {
  return in_context("cuStreamCreate", [&] { *stream = &streams.emplace_back(); });
}

Status cuStreamDestroy_v2(StreamHandle stream) {
  return in_context("cuStreamDestroy", [&] { stream->discard(); });
}

Status cuStreamQuery(StreamHandle stream) {
  return in_context("cuStreamQuery",
                    [&] { return success_if(stream->commands.empty(), Status::not_ready); });
}

Status cuStreamSynchronize(StreamHandle stream) {
  return in_context("cuStreamSynchronize", [&] { stream->run_until(stream->submitted); });
}

Status cuStreamWaitEvent(StreamHandle stream, EventHandle event, unsigned) {
  return in_context("cuStreamWaitEvent", [&] { enqueue_wait(stream, event); });
}

Status cuEventCreate(EventHandle* event, unsigned flags) {
  return in_context("cuEventCreate", [&] {
    *event = &events.emplace_back(OpaqueEvent{flags == event_with_timing});
  });
}

Status cuEventRecord(EventHandle event, StreamHandle stream) {
  return in_context("cuEventRecord", [&] { enqueue_record(event, stream); });
}

Status cuEventQuery(EventHandle event) {
  return in_context("cuEventQuery",
                    [&] { return success_if(event->has_happened(), Status::not_ready); });
}

Status cuEventSynchronize(EventHandle event) {
  return in_context("cuEventSynchronize", [&] { event->stream->run_until(event->position); });
}

Status cuEventElapsedTime(float* milliseconds, EventHandle start, EventHandle end) {
  return elapsed_time(milliseconds, start, end);
}

Status cuLinkCreate_v2(unsigned, JitOption* options, void** values, LinkHandle* link) {
  if (options[0] != JitOption::error_log) return Status::invalid_value;
  return in_context("cuLinkCreate",
                    [&] { *link = new OpaqueLink{static_cast<char*>(values[0]), {}}; });
}

Status cuLinkAddData_v2(LinkHandle link, JitInput, void* data, std::size_t, const char*, unsigned,
                        JitOption*, void**) {
  link->cubin = std::string("cubin of ") + static_cast<const char*>(data);
  if (link->cubin.find(".version") != std::string::npos) return Status::success;
  std::strncpy(link->log, "line 1: missing .version", 100);
  return Status::invalid_code;
}

Status cuLinkComplete(LinkHandle link, void** cubin, std::size_t* bytes) {
  *cubin = link->cubin.data();
  *bytes = link->cubin.size();
  return Status::success;
}

Status cuLinkDestroy(LinkHandle link) {
  return call("cuLinkDestroy", [&] { delete link; });
}

Status cuModuleLoadData(ModuleHandle*, const void*) {
  return in_context("cuModuleLoadData", [] {});
}

Status cuModuleGetFunction(FunctionHandle* function, ModuleHandle, const char* name) {
  *function =
      &functions.emplace_back(OpaqueFunction{std::strcmp(name, "cliffless_replicate") == 0});
  return Status::success;
}

Status cuFuncGetAttribute(int* value, FunctionAttribute attribute, FunctionHandle) {
  *value = attribute == FunctionAttribute::max_threads_per_block ? mock_gpu().max_threads_of_kernel
           : attribute == FunctionAttribute::static_shared_bytes
               ? test::MockGpu::static_shared_bytes
               : 128;
  return Status::success;
}

Status cuFuncSetAttribute(FunctionHandle function, FunctionAttribute, int value) {
  function->max_dynamic_shared_bytes = value;
  return success_if(value + test::MockGpu::static_shared_bytes <= 96 * 1024);
}

Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, FunctionHandle, int threads,
                                                   std::size_t) {
  return in_context("cuOccupancy", [&] { *count = test::MockGpu::resident_threads / threads; });
}

Status cuLaunchKernel(FunctionHandle function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      StreamHandle stream, void** parameters, void**) {
  if (x == 0 || y == 0 || z == 0 || x >> 31 != 0 || y > 65535 || z > 65535 ||
      shared_bytes > static_cast<unsigned>(function->max_dynamic_shared_bytes))
    return Status::invalid_value;
  return in_context("cuLaunchKernel", [&] {
    if (function->replicates) {
      stream->enqueue(replicate(std::uint64_t{x} * block_x, parameters));
      return;
    }
    enqueue_launch({x, y, z}, {block_x, block_y, block_z}, shared_bytes, parameters, stream);
  });
}

Status cuGraphCreate(GraphHandle* graph, unsigned) {
  return in_context("cuGraphCreate", [&] { *graph = new OpaqueGraph; });
}

Status cuGraphDestroy(GraphHandle graph) {
  return in_context("cuGraphDestroy", [&] { delete graph; });
}

Status cuGraphAddKernelNode(NodeHandle* node, GraphHandle graph, const NodeHandle* dependencies,
                            std::size_t count, const KernelNode* kernel) {
  if (graph->nodes.empty() ? count != 0 : count != 1 || *dependencies != &graph->nodes.back())
    return Status::invalid_value;
  return in_context("cuGraphAddKernelNode", [&] { *node = &graph->nodes.emplace_back(*kernel); });
}

Status cuGraphInstantiateWithFlags(ExecutableGraphHandle* executable, GraphHandle graph,
                                   std::uint64_t) {
  return in_context("cuGraphInstantiateWithFlags", [&] {
    *executable = new OpaqueExecutableGraph;
    for (const OpaqueNode& node : graph->nodes) (*executable)->nodes.emplace_back(&node, node);
  });
}

Status cuGraphExecDestroy(ExecutableGraphHandle executable) {
  return in_context("cuGraphExecDestroy", [&] { delete executable; });
}

Status cuGraphExecKernelNodeSetParams(ExecutableGraphHandle executable, NodeHandle node,
                                      const KernelNode* kernel) {
  return in_context("cuGraphExecKernelNodeSetParams", [&] {
    for (auto& [original, copy] : executable->nodes)
      if (original == node && copy.kernel.function == kernel->function) {
        copy = OpaqueNode(*kernel);
        return Status::success;
      }
    return Status::invalid_value;
  });
}

Status cuGraphLaunch(ExecutableGraphHandle executable, StreamHandle stream) {
  return in_context("cuGraphLaunch", [&] {
    for (auto& [original, node] : executable->nodes) {
      std::array<void*, 2> parameters{&node.closure, &node.arguments};
      enqueue_launch(node.kernel.grid, node.kernel.block, node.kernel.shared_bytes,
                     parameters.data(), stream);
    }
  });
}

} // extern "C"
} // namespace cliffless::cuda

namespace cliffless::test {

gpu::ContextHandle& current_mock_context() {
  thread_local gpu::ContextHandle context = nullptr;
  return context;
}

} // namespace cliffless::test
