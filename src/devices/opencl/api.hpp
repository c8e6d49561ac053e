// The part of OpenCL that we use, declared here so that a build needs no SDK. The loader is found
// at run time. The names are those of the specification and of cl_intel_unified_shared_memory.
#pragma once

#include <cliffless/opencl_handles.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cliffless::opencl {

using Platform = _cl_platform_id*;
using DeviceHandle = _cl_device_id*;
using ContextHandle = _cl_context*;
using QueueHandle = _cl_command_queue*;
using EventHandle = _cl_event*;
using ProgramHandle = _cl_program*;
using KernelHandle = _cl_kernel*;
using MemoryHandle = _cl_mem*;

using Count = std::uint32_t;
using Bits = std::uint64_t;

enum class Status : std::int32_t {
  success = 0,
  device_not_found = -1,
  mem_object_allocation_failure = -4,
  out_of_resources = -5,
  out_of_host_memory = -6,
  invalid_work_group_size = -54,
  invalid_buffer_size = -61,
  platform_not_found = -1001,
  shut_down = 1, ///< Our own.
};

enum class PlatformInfo : Count { version = 0x0901, name, extensions = 0x0904 };

enum class DeviceInfo : Count {
  type = 0x1000,
  vendor_id = 0x1001,
  max_compute_units = 0x1002,
  max_work_group_size = 0x1004,
  max_work_item_sizes = 0x1005,
  max_clock_frequency = 0x100C,
  address_bits = 0x100D,
  max_mem_alloc_size = 0x1010,
  max_parameter_size = 0x1017,
  single_fp_config = 0x101B,
  global_mem_cacheline_size = 0x101D,
  global_mem_cache_size = 0x101E,
  global_mem_size = 0x101F,
  local_mem_type = 0x1022,
  local_mem_size = 0x1023,
  available = 0x1027,
  name = 0x102B,
  vendor = 0x102C,
  driver_version = 0x102D,
  version = 0x102F,
  extensions = 0x1030,
  host_unified_memory = 0x1035,
  reference_count = 0x1047,
  preferred_interop_user_sync = 0x1048,
  il_version = 0x105B,
  uuid_khr = 0x106A,
  sub_group_sizes_intel = 0x4108,
  pci_bus_info_khr = 0x410F,
  host_mem_capabilities_intel = 0x4190,
  device_mem_capabilities_intel = 0x4191,
  single_device_shared_mem_capabilities_intel = 0x4192,
  single_fp_atomic_capabilities_ext = 0x4231,
  double_fp_atomic_capabilities_ext = 0x4232,
  ip_version_intel = 0x4250,
  id_intel = 0x4251,
  num_slices_intel = 0x4252,
  num_sub_slices_per_slice_intel = 0x4253,
  num_eus_per_sub_slice_intel = 0x4254,
  num_threads_per_eu_intel = 0x4255,
};

enum class ContextInfo : Count { reference_count = 0x1080, devices };
enum class QueueInfo : Count { context = 0x1090, device, reference_count, properties };
enum class MemoryInfo : Count { type = 0x1100, flags, size, reference_count = 0x1105, context };
enum class ProgramInfo : Count {
  reference_count = 0x1160,
  context,
  binary_sizes = 0x1165,
  binaries
};
enum class BuildInfo : Count { log = 0x1183, binary_type };
enum class BinaryType : Count { none = 0, executable = 4 };
enum class KernelObjectInfo : Count {
  num_args = 0x1191,
  reference_count,
  context,
  program,
  attributes
};
enum class SubGroupInfo : Count { max_size_for_ndrange = 0x2033, compile_size_intel = 0x410A };
enum class KernelInfo : Count {
  work_group_size = 0x11B0,
  compile_work_group_size = 0x11B1,
  local_mem_size = 0x11B2,
  preferred_work_group_size_multiple = 0x11B3,
  private_mem_size = 0x11B4
};
enum class ExecInfo : Count {
  indirect_host_access = 0x4200,
  indirect_device_access,
  indirect_shared_access
};
enum class EventInfo : Count { queue = 0x11D0, reference_count = 0x11D2, command_execution_status };
enum class ProfilingInfo : Count { queued = 0x1280, start = 0x1282, end = 0x1283 };
enum class AllocationInfo : Count { base_ptr = 0x419B, size = 0x419C };

inline constexpr Bits device_type_gpu = 1 << 2, device_type_all = 0xFFFFFFFF;
inline constexpr Bits fp_denorm = 1 << 0, fp_correctly_rounded_divide_sqrt = 1 << 7;
inline constexpr Bits global_fp_atomic_add = 1 << 1, local_fp_atomic_add = 1 << 17;
inline constexpr Bits usm_access = 1 << 0;
inline constexpr Bits queue_properties = 0x1093, queue_out_of_order = 1 << 0,
                      queue_profiling_enable = 1 << 1;
inline constexpr Bits mem_copy_host_ptr = 1 << 5, mem_host_restrictions = 7 << 7;
inline constexpr Count mem_object_buffer = 0x10F0;
inline constexpr Count dedicated_local_memory = 1;
inline constexpr std::int32_t command_complete = 0;

// The last parameters of a query, and of a command.
#define CLIFFLESS_ANSWER_IN std::size_t, void*, std::size_t*
#define CLIFFLESS_EVENTS Count, const EventHandle*, EventHandle*

using EventCallback = void (*)(EventHandle, std::int32_t status, void* argument);

#define CLIFFLESS_COUNTED(X, Name, Handle)                                                         \
  X(clRetain##Name, Status, Handle) X(clRelease##Name, Status, Handle)

// X(name, result, parameters...)
#define CLIFFLESS_OPENCL_FUNCTIONS(X)                                                              \
  X(clGetPlatformIDs, Status, Count, Platform*, Count*)                                            \
  X(clGetPlatformInfo, Status, Platform, PlatformInfo, CLIFFLESS_ANSWER_IN)                        \
  X(clGetDeviceIDs, Status, Platform, Bits, Count, DeviceHandle*, Count*)                          \
  X(clGetDeviceInfo, Status, DeviceHandle, DeviceInfo, CLIFFLESS_ANSWER_IN)                        \
  X(clGetExtensionFunctionAddressForPlatform, void*, Platform, const char*)                        \
  X(clCreateContext, ContextHandle, const std::intptr_t*, Count, const DeviceHandle*, void*,       \
    void*, Status*)                                                                                \
  X(clCreateCommandQueueWithProperties, QueueHandle, ContextHandle, DeviceHandle, const Bits*,     \
    Status*)                                                                                       \
  X(clGetContextInfo, Status, ContextHandle, ContextInfo, CLIFFLESS_ANSWER_IN)                     \
  X(clGetCommandQueueInfo, Status, QueueHandle, QueueInfo, CLIFFLESS_ANSWER_IN)                    \
  X(clCreateBuffer, MemoryHandle, ContextHandle, Bits, std::size_t, const void*, Status*)          \
  X(clGetMemObjectInfo, Status, MemoryHandle, MemoryInfo, CLIFFLESS_ANSWER_IN)                     \
  X(clEnqueueReadBuffer, Status, QueueHandle, MemoryHandle, Count, std::size_t, std::size_t,       \
    void*, CLIFFLESS_EVENTS)                                                                       \
  X(clEnqueueCopyBuffer, Status, QueueHandle, MemoryHandle, MemoryHandle, std::size_t,             \
    std::size_t, std::size_t, CLIFFLESS_EVENTS)                                                    \
  X(clCreateProgramWithIL, ProgramHandle, ContextHandle, const void*, std::size_t, Status*)        \
  X(clCreateProgramWithBinary, ProgramHandle, ContextHandle, Count, const DeviceHandle*,           \
    const std::size_t*, const char* const*, Status*, Status*)                                      \
  X(clBuildProgram, Status, ProgramHandle, Count, const DeviceHandle*, const char*, void*, void*)  \
  X(clGetProgramInfo, Status, ProgramHandle, ProgramInfo, CLIFFLESS_ANSWER_IN)                     \
  X(clGetProgramBuildInfo, Status, ProgramHandle, DeviceHandle, BuildInfo, CLIFFLESS_ANSWER_IN)    \
  X(clCompileProgram, Status, ProgramHandle, Count, const DeviceHandle*, const char*, Count,       \
    const ProgramHandle*, const char**, void*, void*)                                              \
  X(clLinkProgram, ProgramHandle, ContextHandle, Count, const DeviceHandle*, const char*, Count,   \
    const ProgramHandle*, void*, void*, Status*)                                                   \
  X(clCreateKernel, KernelHandle, ProgramHandle, const char*, Status*)                             \
  X(clGetKernelWorkGroupInfo, Status, KernelHandle, DeviceHandle, KernelInfo, CLIFFLESS_ANSWER_IN) \
  X(clGetKernelInfo, Status, KernelHandle, KernelObjectInfo, CLIFFLESS_ANSWER_IN)                  \
  X(clGetKernelSubGroupInfo, Status, KernelHandle, DeviceHandle, SubGroupInfo, std::size_t,        \
    const void*, CLIFFLESS_ANSWER_IN)                                                              \
  X(clSetKernelArg, Status, KernelHandle, Count, std::size_t, const void*)                         \
  X(clSetKernelExecInfo, Status, KernelHandle, ExecInfo, std::size_t, const void*)                 \
  X(clEnqueueNDRangeKernel, Status, QueueHandle, KernelHandle, Count, const std::size_t*,          \
    const std::size_t*, const std::size_t*, CLIFFLESS_EVENTS)                                      \
  X(clEnqueueMarkerWithWaitList, Status, QueueHandle, CLIFFLESS_EVENTS)                            \
  X(clEnqueueBarrierWithWaitList, Status, QueueHandle, CLIFFLESS_EVENTS)                           \
  X(clFlush, Status, QueueHandle)                                                                  \
  X(clFinish, Status, QueueHandle)                                                                 \
  X(clWaitForEvents, Status, Count, const EventHandle*)                                            \
  X(clGetEventInfo, Status, EventHandle, EventInfo, CLIFFLESS_ANSWER_IN)                           \
  X(clGetEventProfilingInfo, Status, EventHandle, ProfilingInfo, CLIFFLESS_ANSWER_IN)              \
  X(clCreateUserEvent, EventHandle, ContextHandle, Status*)                                        \
  X(clSetUserEventStatus, Status, EventHandle, std::int32_t)                                       \
  X(clSetEventCallback, Status, EventHandle, std::int32_t, EventCallback, void*)                   \
  CLIFFLESS_COUNTED(X, Device, DeviceHandle)                                                       \
  CLIFFLESS_COUNTED(X, Context, ContextHandle)                                                     \
  CLIFFLESS_COUNTED(X, CommandQueue, QueueHandle)                                                  \
  CLIFFLESS_COUNTED(X, MemObject, MemoryHandle)                                                    \
  CLIFFLESS_COUNTED(X, Program, ProgramHandle)                                                     \
  CLIFFLESS_COUNTED(X, Kernel, KernelHandle)                                                       \
  CLIFFLESS_COUNTED(X, Event, EventHandle)

#define CLIFFLESS_USM_FUNCTIONS(X)                                                                 \
  X(clHostMemAllocINTEL, void*, ContextHandle, const Bits*, std::size_t, Count, Status*)           \
  X(clDeviceMemAllocINTEL, void*, ContextHandle, DeviceHandle, const Bits*, std::size_t, Count,    \
    Status*)                                                                                       \
  X(clSharedMemAllocINTEL, void*, ContextHandle, DeviceHandle, const Bits*, std::size_t, Count,    \
    Status*)                                                                                       \
  X(clMemFreeINTEL, Status, ContextHandle, void*)                                                  \
  X(clGetMemAllocInfoINTEL, Status, ContextHandle, const void*, AllocationInfo,                    \
    CLIFFLESS_ANSWER_IN)                                                                           \
  X(clSetKernelArgMemPointerINTEL, Status, KernelHandle, Count, const void*)                       \
  X(clEnqueueMemcpyINTEL, Status, QueueHandle, Count, void*, const void*, std::size_t,             \
    CLIFFLESS_EVENTS)                                                                              \
  X(clEnqueueMemFillINTEL, Status, QueueHandle, void*, const void*, std::size_t, std::size_t,      \
    CLIFFLESS_EVENTS)

/// Throws the Error for a status other than success.
void check(Status status, const char* function);
/// The status that check() has put in a message, or success.
Status status_in(std::string_view message);

/// For a driver that has kept its exit handlers. It shuts down before the globals that were
/// constructed ahead of it, and a later call would hang.
void watch_for_shutdown();
bool has_shut_down();

template <typename Result, typename... Parameters> struct Function {
  /// Throws if it fails. For a function that makes an object, leave out the status.
  auto operator()(auto... arguments) const {
    if (has_shut_down()) check(Status::shut_down, name);
    if constexpr (std::is_same_v<Result, Status>) {
      check(unchecked(arguments...), name);
    } else {
      Status status = Status::success;
      const Result object = unchecked(arguments..., &status);
      check(status, name);
      return object;
    }
  }

  /// For a query: the answer, as elements of this type.
  template <typename T> std::vector<T> list(auto... arguments) const {
    std::size_t bytes = 0;
    (*this)(arguments..., 0, nullptr, &bytes);
    std::vector<T> answer(bytes / sizeof(T));
    if (bytes > 0)
      (*this)(arguments..., answer.size() * sizeof(T), static_cast<void*>(answer.data()), nullptr);
    return answer;
  }
  template <typename T> T value(auto... arguments) const {
    T answer{};
    (*this)(arguments..., sizeof(T), static_cast<void*>(&answer), nullptr);
    return answer;
  }
  std::string text(auto... arguments) const {
    std::vector<char> answer = list<char>(arguments...);
    answer.push_back('\0');
    return answer.data();
  }

  const char* name;
  Result (*unchecked)(Parameters...) = nullptr;
};

#define CLIFFLESS_DECLARE(function, ...) Function<__VA_ARGS__> function{#function};

struct Loader {
  /// Throws if the library or a function is missing.
  explicit Loader(const std::string& file);

  CLIFFLESS_OPENCL_FUNCTIONS(CLIFFLESS_DECLARE)
};

/// With the functions that only a platform's own driver has.
struct Api : Loader {
  Api(const Loader& loader, Platform platform);

  CLIFFLESS_USM_FUNCTIONS(CLIFFLESS_DECLARE)
};

#undef CLIFFLESS_DECLARE

} // namespace cliffless::opencl
