// Our declarations of OpenCL against Khronos's headers. It passes if it compiles.
#include "devices/opencl/api.hpp"

#include <CL/cl.h>
#include <CL/cl_ext.h>

namespace cliffless::opencl {

#define SAME(ours, theirs) static_assert(static_cast<std::int64_t>(ours) == (theirs))

SAME(Status::success, CL_SUCCESS);
SAME(Status::device_not_found, CL_DEVICE_NOT_FOUND);
SAME(Status::mem_object_allocation_failure, CL_MEM_OBJECT_ALLOCATION_FAILURE);
SAME(Status::out_of_resources, CL_OUT_OF_RESOURCES);
SAME(Status::out_of_host_memory, CL_OUT_OF_HOST_MEMORY);
SAME(Status::invalid_work_group_size, CL_INVALID_WORK_GROUP_SIZE);
SAME(Status::invalid_buffer_size, CL_INVALID_BUFFER_SIZE);
SAME(Status::platform_not_found, CL_PLATFORM_NOT_FOUND_KHR);

SAME(PlatformInfo::extensions, CL_PLATFORM_EXTENSIONS);
SAME(PlatformInfo::version, CL_PLATFORM_VERSION);
SAME(PlatformInfo::name, CL_PLATFORM_NAME);

SAME(DeviceInfo::preferred_interop_user_sync, CL_DEVICE_PREFERRED_INTEROP_USER_SYNC);
SAME(DeviceInfo::reference_count, CL_DEVICE_REFERENCE_COUNT);
SAME(DeviceInfo::version, CL_DEVICE_VERSION);
SAME(DeviceInfo::type, CL_DEVICE_TYPE);
SAME(DeviceInfo::vendor_id, CL_DEVICE_VENDOR_ID);
SAME(DeviceInfo::max_compute_units, CL_DEVICE_MAX_COMPUTE_UNITS);
SAME(DeviceInfo::max_work_group_size, CL_DEVICE_MAX_WORK_GROUP_SIZE);
SAME(DeviceInfo::max_work_item_sizes, CL_DEVICE_MAX_WORK_ITEM_SIZES);
SAME(DeviceInfo::max_clock_frequency, CL_DEVICE_MAX_CLOCK_FREQUENCY);
SAME(DeviceInfo::address_bits, CL_DEVICE_ADDRESS_BITS);
SAME(DeviceInfo::max_mem_alloc_size, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
SAME(DeviceInfo::max_parameter_size, CL_DEVICE_MAX_PARAMETER_SIZE);
SAME(DeviceInfo::single_fp_config, CL_DEVICE_SINGLE_FP_CONFIG);
SAME(DeviceInfo::global_mem_cacheline_size, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE);
SAME(DeviceInfo::global_mem_cache_size, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
SAME(DeviceInfo::global_mem_size, CL_DEVICE_GLOBAL_MEM_SIZE);
SAME(DeviceInfo::local_mem_type, CL_DEVICE_LOCAL_MEM_TYPE);
SAME(DeviceInfo::local_mem_size, CL_DEVICE_LOCAL_MEM_SIZE);
SAME(DeviceInfo::available, CL_DEVICE_AVAILABLE);
SAME(DeviceInfo::name, CL_DEVICE_NAME);
SAME(DeviceInfo::vendor, CL_DEVICE_VENDOR);
SAME(DeviceInfo::driver_version, CL_DRIVER_VERSION);
SAME(DeviceInfo::extensions, CL_DEVICE_EXTENSIONS);
SAME(DeviceInfo::host_unified_memory, CL_DEVICE_HOST_UNIFIED_MEMORY);
SAME(DeviceInfo::il_version, CL_DEVICE_IL_VERSION);
SAME(DeviceInfo::uuid_khr, CL_DEVICE_UUID_KHR);
SAME(DeviceInfo::pci_bus_info_khr, CL_DEVICE_PCI_BUS_INFO_KHR);
SAME(DeviceInfo::ip_version_intel, CL_DEVICE_IP_VERSION_INTEL);
SAME(DeviceInfo::id_intel, CL_DEVICE_ID_INTEL);
SAME(DeviceInfo::num_slices_intel, CL_DEVICE_NUM_SLICES_INTEL);
SAME(DeviceInfo::num_sub_slices_per_slice_intel, CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL);
SAME(DeviceInfo::num_eus_per_sub_slice_intel, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL);
SAME(DeviceInfo::num_threads_per_eu_intel, CL_DEVICE_NUM_THREADS_PER_EU_INTEL);
SAME(DeviceInfo::sub_group_sizes_intel, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
SAME(DeviceInfo::host_mem_capabilities_intel, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL);
SAME(DeviceInfo::device_mem_capabilities_intel, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL);
SAME(DeviceInfo::single_device_shared_mem_capabilities_intel,
     CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL);

SAME(ProgramInfo::context, CL_PROGRAM_CONTEXT);
SAME(ProgramInfo::reference_count, CL_PROGRAM_REFERENCE_COUNT);
SAME(ProgramInfo::binary_sizes, CL_PROGRAM_BINARY_SIZES);
SAME(ProgramInfo::binaries, CL_PROGRAM_BINARIES);

SAME(BuildInfo::binary_type, CL_PROGRAM_BINARY_TYPE);
SAME(BuildInfo::log, CL_PROGRAM_BUILD_LOG);

SAME(KernelInfo::preferred_work_group_size_multiple, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
SAME(KernelInfo::compile_work_group_size, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
SAME(KernelInfo::work_group_size, CL_KERNEL_WORK_GROUP_SIZE);
SAME(KernelInfo::local_mem_size, CL_KERNEL_LOCAL_MEM_SIZE);
SAME(KernelInfo::private_mem_size, CL_KERNEL_PRIVATE_MEM_SIZE);

SAME(ExecInfo::indirect_host_access, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL);
SAME(ExecInfo::indirect_device_access, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL);
SAME(ExecInfo::indirect_shared_access, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL);

SAME(EventInfo::reference_count, CL_EVENT_REFERENCE_COUNT);
SAME(EventInfo::queue, CL_EVENT_COMMAND_QUEUE);
SAME(EventInfo::command_execution_status, CL_EVENT_COMMAND_EXECUTION_STATUS);

SAME(ProfilingInfo::queued, CL_PROFILING_COMMAND_QUEUED);
SAME(ProfilingInfo::start, CL_PROFILING_COMMAND_START);
SAME(ProfilingInfo::end, CL_PROFILING_COMMAND_END);

SAME(AllocationInfo::base_ptr, CL_MEM_ALLOC_BASE_PTR_INTEL);
SAME(AllocationInfo::size, CL_MEM_ALLOC_SIZE_INTEL);

SAME(ContextInfo::reference_count, CL_CONTEXT_REFERENCE_COUNT);
SAME(ContextInfo::devices, CL_CONTEXT_DEVICES);

SAME(QueueInfo::context, CL_QUEUE_CONTEXT);
SAME(QueueInfo::device, CL_QUEUE_DEVICE);
SAME(QueueInfo::reference_count, CL_QUEUE_REFERENCE_COUNT);
SAME(QueueInfo::properties, CL_QUEUE_PROPERTIES);

SAME(MemoryInfo::type, CL_MEM_TYPE);
SAME(MemoryInfo::flags, CL_MEM_FLAGS);
SAME(MemoryInfo::size, CL_MEM_SIZE);
SAME(MemoryInfo::reference_count, CL_MEM_REFERENCE_COUNT);
SAME(MemoryInfo::context, CL_MEM_CONTEXT);

SAME(BinaryType::none, CL_PROGRAM_BINARY_TYPE_NONE);
SAME(BinaryType::executable, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);

SAME(KernelObjectInfo::num_args, CL_KERNEL_NUM_ARGS);
SAME(KernelObjectInfo::reference_count, CL_KERNEL_REFERENCE_COUNT);
SAME(KernelObjectInfo::context, CL_KERNEL_CONTEXT);
SAME(KernelObjectInfo::program, CL_KERNEL_PROGRAM);
SAME(KernelObjectInfo::attributes, CL_KERNEL_ATTRIBUTES);

SAME(SubGroupInfo::max_size_for_ndrange, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
SAME(SubGroupInfo::compile_size_intel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL);

SAME(queue_out_of_order, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
SAME(mem_copy_host_ptr, CL_MEM_COPY_HOST_PTR);
SAME(mem_host_restrictions, CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
SAME(mem_object_buffer, CL_MEM_OBJECT_BUFFER);
SAME(device_type_gpu, CL_DEVICE_TYPE_GPU);
SAME(device_type_all, CL_DEVICE_TYPE_ALL);
SAME(fp_denorm, CL_FP_DENORM);
SAME(fp_correctly_rounded_divide_sqrt, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
SAME(queue_properties, CL_QUEUE_PROPERTIES);
SAME(queue_profiling_enable, CL_QUEUE_PROFILING_ENABLE);
SAME(usm_access, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
SAME(dedicated_local_memory, CL_LOCAL);
SAME(command_complete, CL_COMPLETE);

#ifdef CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT
SAME(DeviceInfo::single_fp_atomic_capabilities_ext, CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT);
SAME(DeviceInfo::double_fp_atomic_capabilities_ext, CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT);
SAME(global_fp_atomic_add, CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT);
SAME(local_fp_atomic_add, CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT);
#endif

/// A call depends on the sizes of the result and the parameters.
template <typename... Ours, typename... Theirs, typename Our, typename Their>
constexpr bool is_called_alike(Our (*)(Ours...), Their (*)(Theirs...)) {
  return ((sizeof(Our) == sizeof(Their)) && ... && (sizeof(Ours) == sizeof(Theirs)));
}

#define CALLED_ALIKE(function, ...)                                                                \
  static_assert(                                                                                   \
      is_called_alike(decltype(Function<__VA_ARGS__>::unchecked){}, decltype(&::function){}));
CLIFFLESS_OPENCL_FUNCTIONS(CALLED_ALIKE)
CLIFFLESS_USM_FUNCTIONS(CALLED_ALIKE)

} // namespace cliffless::opencl
