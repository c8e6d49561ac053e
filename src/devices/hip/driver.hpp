// The part of HIP that we use, as ROCm 6 and 7 have it. It is declared here and loaded at run time,
// so the build needs no ROCm. docs/internals/hip.md says what we assume of each call.
#pragma once

#include "devices/gpu/driver.hpp"

#include <array>

namespace cliffless::hip {

using gpu::DeviceHandle, gpu::DriverFunction, gpu::Result, gpu::Status, gpu::StreamHandle;

/// The files, the newest first. ROCm 5 gives other meanings to the same structs and constants.
inline constexpr std::array<std::string_view, 2> supported_libraries = {"libamdhip64.so.7",
                                                                        "libamdhip64.so.6"};

enum class DeviceAttribute : int {
  clock_khz = 5,
  l2_cache_bytes = 19,
  max_block_x = 26,
  max_block_y = 27,
  max_block_z = 28,
  max_threads_per_block = 56,
  memory_bus_bits = 59,
  memory_clock_khz = 60,
  compute_units = 63,
  pci_bus = 67,
  pci_slot = 68,
  pci_domain = 69,
  max_shared_bytes = 74,
  wavefront_size = 87,
  manages_virtual_memory = 89,
};

enum class MemoryType : int { unregistered = 0, host = 1, device = 2, managed = 3 };
enum class CopyKind : int { inferred = 4 };

struct PointerAttributes {
  MemoryType type;
  int device;
  void *device_address, *host_address;
  int is_managed;
  unsigned allocation_flags;
};

/// The first layout of hipDeviceProp_t, which later versions keep under the suffix R0000.
struct alignas(8) LegacyProperties {
  std::array<char, 256> name;
  std::size_t memory_bytes;
  std::array<std::byte, 132> unused_before;
  std::array<char, 256> architecture; ///< "gfx90a:sramecc+:xnack-"
  std::array<std::byte, 140> unused_after;
};

// The members of gpu::Driver, and HIP's names for them.
#define CLIFFLESS_HIP_COMMON_FUNCTIONS(X)                                                          \
  X(get_error_name, hipDrvGetErrorName)                                                            \
  X(get_error_string, hipDrvGetErrorString)                                                        \
  X(device_count, hipGetDeviceCount)                                                               \
  X(retain_primary_context, hipDevicePrimaryCtxRetain)                                             \
  X(get_current_context, hipCtxGetCurrent)                                                         \
  X(set_current_context, hipCtxSetCurrent)                                                         \
  X(synchronize_context, hipDeviceSynchronize)                                                     \
  X(memory_info, hipMemGetInfo)                                                                    \
  X(allocate, hipMalloc)                                                                           \
  X(free, hipFree)                                                                                 \
  X(allocate_host, hipHostMalloc)                                                                  \
  X(free_host, hipHostFree)                                                                        \
  X(register_host, hipHostRegister)                                                                \
  X(unregister_host, hipHostUnregister)                                                            \
  X(create_physical, hipMemCreate)                                                                 \
  X(release_physical, hipMemRelease)                                                               \
  X(reserve_addresses, hipMemAddressReserve)                                                       \
  X(free_addresses, hipMemAddressFree)                                                             \
  X(map, hipMemMap)                                                                                \
  X(unmap, hipMemUnmap)                                                                            \
  X(set_access, hipMemSetAccess)                                                                   \
  X(memset_8, hipMemsetD8Async)                                                                    \
  X(memset_16, hipMemsetD16Async)                                                                  \
  X(memset_32, hipMemsetD32Async)                                                                  \
  X(create_stream, hipStreamCreateWithFlags)                                                       \
  X(destroy_stream, hipStreamDestroy)                                                              \
  X(query_stream, hipStreamQuery)                                                                  \
  X(synchronize_stream, hipStreamSynchronize)                                                      \
  X(stream_wait_event, hipStreamWaitEvent)                                                         \
  X(create_event, hipEventCreateWithFlags)                                                         \
  X(record_event, hipEventRecord)                                                                  \
  X(query_event, hipEventQuery)                                                                    \
  X(synchronize_event, hipEventSynchronize)                                                        \
  X(elapsed_time, hipEventElapsedTime)                                                             \
  X(load_module, hipModuleLoadData)                                                                \
  X(get_function, hipModuleGetFunction)                                                            \
  X(get_function_attribute, hipFuncGetAttribute)                                                   \
  X(resident_blocks, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)                           \
  X(launch_kernel, hipModuleLaunchKernel)

// The others, and their parameters.
#define CLIFFLESS_HIP_FUNCTIONS(X)                                                                 \
  X(hipRuntimeGetVersion, int*)                                                                    \
  X(hipGetDevicePropertiesR0000, LegacyProperties*, DeviceHandle)                                  \
  X(hipDeviceGetAttribute, int*, DeviceAttribute, DeviceHandle)                                    \
  X(hipDeviceGetUuid, std::array<unsigned char, 16>*, DeviceHandle)                                \
  X(hipPointerGetAttributes, PointerAttributes*, const void*)                                      \
  X(hipMemGetAddressRange, void**, std::size_t*, const void*)                                      \
  X(hipMemcpyAsync, void*, const void*, std::size_t, CopyKind, StreamHandle)

class Driver : public gpu::Driver {
public:
  /// The Error says why this library cannot be used. HIP starts at the first call.
  explicit Driver(const os::Library& library);

  /// "6.3"
  std::string version() const;

#define CLIFFLESS_DECLARE(function, ...) DriverFunction<__VA_ARGS__> function;
  CLIFFLESS_HIP_FUNCTIONS(CLIFFLESS_DECLARE)
#undef CLIFFLESS_DECLARE
};

} // namespace cliffless::hip
