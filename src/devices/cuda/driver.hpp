// The part of the CUDA driver API that we use. It is declared here and loaded at run time, so one
// build serves machines with and without a GPU, and needs no CUDA toolkit.
#pragma once

#include "devices/gpu/driver.hpp"

#include <array>

namespace cliffless::cuda {

using gpu::DeviceHandle, gpu::DriverFunction, gpu::FunctionAttribute, gpu::FunctionHandle,
    gpu::Result, gpu::Status, gpu::StreamHandle;

enum class DeviceAttribute : int {
  max_threads_per_block = 1,
  max_block_x = 2,
  max_block_y = 3,
  max_block_z = 4,
  max_shared_bytes = 8,
  clock_khz = 13,
  multiprocessors = 16,
  pci_bus = 33,
  pci_slot = 34,
  memory_clock_khz = 36,
  memory_bus_bits = 37,
  l2_cache_bytes = 38,
  pci_domain = 50,
  capability_major = 75,
  capability_minor = 76,
  max_shared_bytes_on_request = 97,
  manages_virtual_memory = 102,
  nearest_host_node = 134,
  pci_ids = 139, ///< The device's and the vendor's. Older drivers do not know the question.
  maps_host_memory = 141,
};

enum class PointerAttribute : int { memory_type = 2, range_start = 11, range_size = 12 };
enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2 };
enum class PeerAttribute : int { native_atomics = 3 };
enum class JitOption : int { error_log = 5, error_log_bytes = 6 };
enum class JitInput : int { ptx = 1 };

inline constexpr Status peer_already_enabled{704}, peer_not_enabled{705};

using LinkHandle = struct OpaqueLink*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using ExecutableGraphHandle = struct OpaqueExecutableGraph*;

struct KernelNode {
  FunctionHandle function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void** parameters;
  void** extra = nullptr;
};

// The functions beyond gpu::Driver: the name, the suffix of the exported symbol, and the
// parameters.
#define CLIFFLESS_CUDA_FUNCTIONS(X)                                                                \
  X(cuInit, "", unsigned)                                                                          \
  X(cuDriverGetVersion, "", int*)                                                                  \
  X(cuDeviceGet, "", DeviceHandle*, int)                                                           \
  X(cuDeviceGetName, "", char*, int, DeviceHandle)                                                 \
  X(cuDeviceGetAttribute, "", int*, DeviceAttribute, DeviceHandle)                                 \
  X(cuDeviceTotalMem, "_v2", std::size_t*, DeviceHandle)                                           \
  X(cuPointerGetAttributes, "", unsigned, const PointerAttribute*, void* const*, const void*)      \
  X(cuMemcpyAsync, "", void*, const void*, std::size_t, StreamHandle)                              \
  X(cuLinkCreate, "_v2", unsigned, JitOption*, void**, LinkHandle*)                                \
  X(cuLinkAddData, "_v2", LinkHandle, JitInput, void*, std::size_t, const char*, unsigned,         \
    JitOption*, void**)                                                                            \
  X(cuLinkComplete, "", LinkHandle, void**, std::size_t*)                                          \
  X(cuLinkDestroy, "", LinkHandle)                                                                 \
  X(cuGraphCreate, "", GraphHandle*, unsigned)                                                     \
  X(cuGraphDestroy, "", GraphHandle)                                                               \
  X(cuGraphAddKernelNode, "", NodeHandle*, GraphHandle, const NodeHandle*, std::size_t,            \
    const KernelNode*)                                                                             \
  X(cuGraphExecKernelNodeSetParams, "", ExecutableGraphHandle, NodeHandle, const KernelNode*)      \
  X(cuGraphLaunch, "", ExecutableGraphHandle, StreamHandle)                                        \
  X(cuGraphExecDestroy, "", ExecutableGraphHandle)                                                 \
  X(cuFuncSetAttribute, "", FunctionHandle, FunctionAttribute, int)

// Without these, a GPU has no peers.
#define CLIFFLESS_CUDA_PEER_FUNCTIONS(X)                                                           \
  X(cuDeviceCanAccessPeer, "", int*, DeviceHandle, DeviceHandle)                                   \
  X(cuDeviceGetP2PAttribute, "", int*, PeerAttribute, DeviceHandle, DeviceHandle)                  \
  X(cuCtxEnablePeerAccess, "", gpu::ContextHandle, unsigned)                                       \
  X(cuCtxDisablePeerAccess, "", gpu::ContextHandle)

class Driver : public gpu::Driver {
public:
  /// Loads and starts the driver. The Error says why that is not possible.
  explicit Driver(const std::string& file);

#define CLIFFLESS_DECLARE(function, suffix, ...) DriverFunction<__VA_ARGS__> function;
  CLIFFLESS_CUDA_FUNCTIONS(CLIFFLESS_DECLARE)
  CLIFFLESS_CUDA_PEER_FUNCTIONS(CLIFFLESS_DECLARE)
#undef CLIFFLESS_DECLARE

  // Drivers before CUDA 11.4 lack these two.
  /// The version that tells the parts of a divided GPU apart.
  DriverFunction<unsigned char*, DeviceHandle> cuDeviceGetUuid;
  DriverFunction<ExecutableGraphHandle*, GraphHandle, std::uint64_t> cuGraphInstantiateWithFlags;

  int version = 0; ///< 12040 for CUDA 12.4.

private:
  void bind_common_functions(const os::Library& library);
};

/// "12.4" for 12040.
std::string version_text(int version);

} // namespace cliffless::cuda
