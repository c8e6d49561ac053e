// The part of the CUDA driver API that we use. It is declared here and loaded at run time, so one
// build serves machines with and without a GPU, and needs no CUDA toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cliffless::cuda {

enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  deinitialized = 4, ///< The process is exiting, and the driver has already shut down.
  no_device = 100,
  ecc_uncorrectable = 214,
  invalid_ptx = 218,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  assertion_failed = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  unknown = 999,
};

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

enum class FunctionAttribute : int {
  max_threads_per_block = 0,
  static_shared_bytes = 1,
  stack_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
};

enum class PointerAttribute : int { memory_type = 2, range_start = 11, range_size = 12 };
enum class MemoryType : unsigned { unknown = 0, host = 1, device = 2 };
enum class JitOption : int { error_log = 5, error_log_bytes = 6 };
enum class JitInput : int { ptx = 1 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_with_timing = 0, event_without_timing = 2;
inline constexpr unsigned host_portable_and_mapped = 1 | 2;

using DeviceHandle = int;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using LinkHandle = struct OpaqueLink*;
using PhysicalHandle = std::uint64_t;

struct Location {
  enum class Type : int { device = 1, host_node = 3 };

  Type type;
  int id;
};

struct PhysicalProperties {
  int is_pinned = 1, exportable_as = 0;
  Location location;
  std::uint64_t unused[2] = {};
};

struct AccessRight {
  Location user;
  int read_and_write = 3;
};

// The name, the suffix of the exported symbol, and the parameters. Host and device share one
// address space, so a CUdeviceptr is a void* here.
#define CLIFFLESS_CUDA_FUNCTIONS(X)                                                                \
  X(cuInit, "", unsigned)                                                                          \
  X(cuDriverGetVersion, "", int*)                                                                  \
  X(cuGetErrorName, "", Status, const char**)                                                      \
  X(cuGetErrorString, "", Status, const char**)                                                    \
  X(cuDeviceGetCount, "", int*)                                                                    \
  X(cuDeviceGet, "", DeviceHandle*, int)                                                           \
  X(cuDeviceGetName, "", char*, int, DeviceHandle)                                                 \
  X(cuDeviceGetAttribute, "", int*, DeviceAttribute, DeviceHandle)                                 \
  X(cuDeviceTotalMem, "_v2", std::size_t*, DeviceHandle)                                           \
  X(cuDevicePrimaryCtxRetain, "", ContextHandle*, DeviceHandle)                                    \
  X(cuCtxGetCurrent, "", ContextHandle*)                                                           \
  X(cuCtxSetCurrent, "", ContextHandle)                                                            \
  X(cuMemGetInfo, "_v2", std::size_t*, std::size_t*)                                               \
  X(cuMemAlloc, "_v2", void**, std::size_t)                                                        \
  X(cuMemFree, "_v2", void*)                                                                       \
  X(cuMemHostAlloc, "", void**, std::size_t, unsigned)                                             \
  X(cuMemFreeHost, "", void*)                                                                      \
  X(cuMemHostRegister, "_v2", void*, std::size_t, unsigned)                                        \
  X(cuMemHostUnregister, "", void*)                                                                \
  X(cuMemCreate, "", PhysicalHandle*, std::size_t, const PhysicalProperties*, std::uint64_t)       \
  X(cuMemRelease, "", PhysicalHandle)                                                              \
  X(cuMemAddressReserve, "", void**, std::size_t, std::size_t, void*, std::uint64_t)               \
  X(cuMemAddressFree, "", void*, std::size_t)                                                      \
  X(cuMemMap, "", void*, std::size_t, std::size_t, PhysicalHandle, std::uint64_t)                  \
  X(cuMemUnmap, "", void*, std::size_t)                                                            \
  X(cuMemSetAccess, "", void*, std::size_t, const AccessRight*, std::size_t)                       \
  X(cuPointerGetAttributes, "", unsigned, const PointerAttribute*, void* const*, const void*)      \
  X(cuMemcpyAsync, "", void*, const void*, std::size_t, StreamHandle)                              \
  X(cuMemsetD8Async, "", void*, unsigned char, std::size_t, StreamHandle)                          \
  X(cuMemsetD16Async, "", void*, unsigned short, std::size_t, StreamHandle)                        \
  X(cuMemsetD32Async, "", void*, unsigned, std::size_t, StreamHandle)                              \
  X(cuStreamCreate, "", StreamHandle*, unsigned)                                                   \
  X(cuStreamDestroy, "_v2", StreamHandle)                                                          \
  X(cuStreamQuery, "", StreamHandle)                                                               \
  X(cuStreamSynchronize, "", StreamHandle)                                                         \
  X(cuStreamWaitEvent, "", StreamHandle, EventHandle, unsigned)                                    \
  X(cuEventCreate, "", EventHandle*, unsigned)                                                     \
  X(cuEventRecord, "", EventHandle, StreamHandle)                                                  \
  X(cuEventQuery, "", EventHandle)                                                                 \
  X(cuEventSynchronize, "", EventHandle)                                                           \
  X(cuEventElapsedTime, "", float*, EventHandle, EventHandle)                                      \
  X(cuLinkCreate, "_v2", unsigned, JitOption*, void**, LinkHandle*)                                \
  X(cuLinkAddData, "_v2", LinkHandle, JitInput, void*, std::size_t, const char*, unsigned,         \
    JitOption*, void**)                                                                            \
  X(cuLinkComplete, "", LinkHandle, void**, std::size_t*)                                          \
  X(cuLinkDestroy, "", LinkHandle)                                                                 \
  X(cuModuleLoadData, "", ModuleHandle*, const void*)                                              \
  X(cuModuleGetFunction, "", FunctionHandle*, ModuleHandle, const char*)                           \
  X(cuFuncGetAttribute, "", int*, FunctionAttribute, FunctionHandle)                               \
  X(cuFuncSetAttribute, "", FunctionHandle, FunctionAttribute, int)                                \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", int*, FunctionHandle, int, std::size_t)       \
  X(cuLaunchKernel, "", FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned,          \
    unsigned, unsigned, StreamHandle, void**, void**)

/// What a call returned, and the function's name for a message.
struct [[nodiscard]] Result {
  Status status;
  const char* function;
};

template <typename... Parameters> struct DriverFunction {
  Result operator()(Parameters... arguments) const { return {address(arguments...), name}; }

  const char* name;
  Status (*address)(Parameters...) = nullptr;
};

class Driver {
public:
  /// Loads and starts the driver. The Error says why that is not possible.
  explicit Driver(const std::string& file);

  /// Throws an Error that names the call and the cause, unless the call succeeded.
  void check(Result result) const;
  std::string describe(Result result) const;

#define CLIFFLESS_DECLARE(function, suffix, ...) DriverFunction<__VA_ARGS__> function{#function};
  CLIFFLESS_CUDA_FUNCTIONS(CLIFFLESS_DECLARE)
#undef CLIFFLESS_DECLARE

  /// Only other users of the driver make it necessary, so it may be missing.
  DriverFunction<> cuCtxSynchronize{"cuCtxSynchronize"};
  /// The version that tells the parts of a divided GPU apart. Drivers before CUDA 11.4 lack it.
  DriverFunction<unsigned char*, DeviceHandle> cuDeviceGetUuid{"cuDeviceGetUuid_v2"};

  int version = 0; ///< 12040 for CUDA 12.4.
};

/// "12.4" for 12040.
std::string version_text(int version);

} // namespace cliffless::cuda
