// Our declarations against HIP's headers, of any version from 5.2 on. It passes if it compiles.
#if __has_include(<hip/hip_runtime_api.h>)
#include "devices/hip/driver.hpp"

#include <hip/hip_runtime_api.h>

#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
using FirstProperties = hipDeviceProp_tR0000;
extern "C" hipError_t hipGetDevicePropertiesR0000(FirstProperties*, int);
#define MEMORY_TYPE type
#else
// These are newer than the headers.
using FirstProperties = hipDeviceProp_t;
decltype(hipGetDeviceProperties) hipGetDevicePropertiesR0000;
hipError_t hipDrvGetErrorName(hipError_t, const char**),
    hipDrvGetErrorString(hipError_t, const char**);
#define MEMORY_TYPE memoryType
#endif

namespace cliffless::hip {

using namespace gpu;

#define SAME(ours, theirs) static_assert(static_cast<std::int64_t>(ours) == (theirs))
#define SAME_FIELD(Ours, our_field, Theirs, their_field)                                           \
  static_assert(sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs) &&              \
                offsetof(Ours, our_field) == offsetof(Theirs, their_field) &&                      \
                sizeof(Ours::our_field) == sizeof(Theirs::their_field))

SAME(Status::success, hipSuccess);
SAME(Status::invalid_value, hipErrorInvalidValue);
SAME(Status::out_of_memory, hipErrorOutOfMemory);
SAME(Status::deinitialized, hipErrorDeinitialized);
SAME(Status::no_device, hipErrorNoDevice);
SAME(Status::ecc_uncorrectable, hipErrorECCNotCorrectable);
SAME(Status::invalid_code, hipErrorInvalidKernelFile);
SAME(Status::not_ready, hipErrorNotReady);
SAME(Status::illegal_address, hipErrorIllegalAddress);
SAME(Status::launch_out_of_resources, hipErrorLaunchOutOfResources);
SAME(Status::launch_timeout, hipErrorLaunchTimeOut);
SAME(Status::assertion_failed, hipErrorAssert);
SAME(Status::launch_failed, hipErrorLaunchFailure);
SAME(Status::unknown, hipErrorUnknown);

SAME(DeviceAttribute::clock_khz, hipDeviceAttributeClockRate);
SAME(DeviceAttribute::l2_cache_bytes, hipDeviceAttributeL2CacheSize);
SAME(DeviceAttribute::max_block_x, hipDeviceAttributeMaxBlockDimX);
SAME(DeviceAttribute::max_block_y, hipDeviceAttributeMaxBlockDimY);
SAME(DeviceAttribute::max_block_z, hipDeviceAttributeMaxBlockDimZ);
SAME(DeviceAttribute::max_threads_per_block, hipDeviceAttributeMaxThreadsPerBlock);
SAME(DeviceAttribute::memory_bus_bits, hipDeviceAttributeMemoryBusWidth);
SAME(DeviceAttribute::memory_clock_khz, hipDeviceAttributeMemoryClockRate);
SAME(DeviceAttribute::compute_units, hipDeviceAttributeMultiprocessorCount);
SAME(DeviceAttribute::pci_bus, hipDeviceAttributePciBusId);
SAME(DeviceAttribute::pci_slot, hipDeviceAttributePciDeviceId);
SAME(DeviceAttribute::pci_domain, hipDeviceAttributePciDomainID);
SAME(DeviceAttribute::max_shared_bytes, hipDeviceAttributeMaxSharedMemoryPerBlock);
SAME(DeviceAttribute::wavefront_size, hipDeviceAttributeWarpSize);

SAME(FunctionAttribute::max_threads_per_block, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(FunctionAttribute::static_shared_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(FunctionAttribute::stack_bytes, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME(FunctionAttribute::registers, HIP_FUNC_ATTRIBUTE_NUM_REGS);

constexpr Location first_gpu{Location::Type::device, 0};
SAME(CopyKind::inferred, hipMemcpyDefault);
SAME(stream_non_blocking, hipStreamNonBlocking);
SAME(event_with_timing, hipEventDefault);
SAME(event_without_timing, hipEventDisableTiming);
SAME(Location::Type::device, hipMemLocationTypeDevice);
SAME(AccessRight{first_gpu}.read_and_write, hipMemAccessFlagsProtReadWrite);
SAME(PhysicalProperties{.location = first_gpu}.is_pinned, hipMemAllocationTypePinned);
SAME(PhysicalProperties{.location = first_gpu}.exportable_as, hipMemHandleTypeNone);

SAME(host_portable_and_mapped, hipHostMallocPortable | hipHostMallocMapped);
SAME(host_portable_and_mapped, hipHostRegisterPortable | hipHostRegisterMapped);
SAME(16, sizeof(hipUUID));

SAME_FIELD(LegacyProperties, name, FirstProperties, name);
SAME_FIELD(LegacyProperties, memory_bytes, FirstProperties, totalGlobalMem);
SAME_FIELD(LegacyProperties, architecture, FirstProperties, gcnArchName);
SAME_FIELD(PointerAttributes, type, hipPointerAttribute_t, MEMORY_TYPE);
SAME_FIELD(PointerAttributes, device_address, hipPointerAttribute_t, devicePointer);
SAME_FIELD(Location, type, hipMemLocation, type);
SAME_FIELD(Location, id, hipMemLocation, id);
SAME_FIELD(AccessRight, user, hipMemAccessDesc, location);
SAME_FIELD(AccessRight, read_and_write, hipMemAccessDesc, flags);

// ROCm 5 has these otherwise, which is why we refuse it.
#if HIP_VERSION_MAJOR >= 6
SAME(DeviceAttribute::manages_virtual_memory, hipDeviceAttributeVirtualMemoryManagementSupported);
SAME(MemoryType::unregistered, hipMemoryTypeUnregistered);
SAME(MemoryType::host, hipMemoryTypeHost);
SAME(MemoryType::device, hipMemoryTypeDevice);
SAME(MemoryType::managed, hipMemoryTypeManaged);
SAME_FIELD(PhysicalProperties, is_pinned, hipMemAllocationProp, type);
SAME_FIELD(PhysicalProperties, exportable_as, hipMemAllocationProp, requestedHandleType);
SAME_FIELD(PhysicalProperties, location, hipMemAllocationProp, location);
#endif

/// Whether both travel in the same register, and what they point to has one size.
template <typename Ours, typename Theirs> constexpr bool is_passed_alike() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> &&
                requires { sizeof(OurTarget) + sizeof(TheirTarget); })
    return sizeof(OurTarget) == sizeof(TheirTarget) ||
           (HIP_VERSION_MAJOR < 6 && std::is_same_v<OurTarget, const PhysicalProperties>);
  else
    return sizeof(Ours) == sizeof(Theirs) && std::is_scalar_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <typename... Ours> struct Caller {
  template <typename... Theirs>
    requires(sizeof...(Theirs) == sizeof...(Ours))
  static constexpr bool fits(hipError_t (*)(Theirs...)) {
    return (is_passed_alike<Ours, Theirs>() && ...);
  }
};
template <typename... Ours> Caller<Ours...> caller_of(DriverFunction<Ours...>);

#define SAME_COMMON(member, function)                                                              \
  static_assert(decltype(caller_of(Driver::member))::fits(function));
#define SAME_OWN(function, ...) static_assert(Caller<__VA_ARGS__>::fits(function));
CLIFFLESS_HIP_COMMON_FUNCTIONS(SAME_COMMON)
CLIFFLESS_HIP_FUNCTIONS(SAME_OWN)

} // namespace cliffless::hip
#endif
