// The descriptors of the information queries. Each list gives their names and result types.
#pragma once

#include <sycl/aspect.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/range.hpp>

#include <string>
#include <vector>

#define CLIFFLESS_ATOMIC_INFO(X)                                                                   \
  X(atomic_memory_order_capabilities, std::vector<sycl::memory_order>)                             \
  X(atomic_fence_order_capabilities, std::vector<sycl::memory_order>)                              \
  X(atomic_memory_scope_capabilities, std::vector<sycl::memory_scope>)                             \
  X(atomic_fence_scope_capabilities, std::vector<sycl::memory_scope>)

#define CLIFFLESS_PLATFORM_INFO(X)                                                                 \
  X(profile, std::string)                                                                          \
  X(version, std::string)                                                                          \
  X(name, std::string)                                                                             \
  X(vendor, std::string)                                                                           \
  X(extensions, std::vector<std::string>)

#define CLIFFLESS_CONTEXT_INFO(X)                                                                  \
  X(platform, sycl::platform)                                                                      \
  X(devices, std::vector<sycl::device>)                                                            \
  CLIFFLESS_ATOMIC_INFO(X)

#define CLIFFLESS_DEVICE_INFO(X)                                                                   \
  X(device_type, sycl::info::device_type)                                                          \
  X(vendor_id, std::uint32_t)                                                                      \
  X(max_compute_units, std::uint32_t)                                                              \
  X(max_work_item_dimensions, std::uint32_t)                                                       \
  X(max_work_group_size, std::size_t)                                                              \
  X(max_num_sub_groups, std::uint32_t)                                                             \
  X(sub_group_sizes, std::vector<std::size_t>)                                                     \
  X(preferred_vector_width_char, std::uint32_t)                                                    \
  X(preferred_vector_width_short, std::uint32_t)                                                   \
  X(preferred_vector_width_int, std::uint32_t)                                                     \
  X(preferred_vector_width_long, std::uint32_t)                                                    \
  X(preferred_vector_width_long_long, std::uint32_t)                                               \
  X(preferred_vector_width_float, std::uint32_t)                                                   \
  X(preferred_vector_width_double, std::uint32_t)                                                  \
  X(preferred_vector_width_half, std::uint32_t)                                                    \
  X(native_vector_width_char, std::uint32_t)                                                       \
  X(native_vector_width_short, std::uint32_t)                                                      \
  X(native_vector_width_int, std::uint32_t)                                                        \
  X(native_vector_width_long, std::uint32_t)                                                       \
  X(native_vector_width_long_long, std::uint32_t)                                                  \
  X(native_vector_width_float, std::uint32_t)                                                      \
  X(native_vector_width_double, std::uint32_t)                                                     \
  X(native_vector_width_half, std::uint32_t)                                                       \
  X(max_clock_frequency, std::uint32_t)                                                            \
  X(address_bits, std::uint32_t)                                                                   \
  X(max_mem_alloc_size, std::uint64_t)                                                             \
  X(image_support, bool)                                                                           \
  X(max_read_image_args, std::uint32_t)                                                            \
  X(max_write_image_args, std::uint32_t)                                                           \
  X(image2d_max_width, std::size_t)                                                                \
  X(image2d_max_height, std::size_t)                                                               \
  X(image3d_max_width, std::size_t)                                                                \
  X(image3d_max_height, std::size_t)                                                               \
  X(image3d_max_depth, std::size_t)                                                                \
  X(image_max_buffer_size, std::size_t)                                                            \
  X(image_max_array_size, std::size_t)                                                             \
  X(max_samplers, std::uint32_t)                                                                   \
  X(max_parameter_size, std::size_t)                                                               \
  X(mem_base_addr_align, std::uint32_t)                                                            \
  X(half_fp_config, std::vector<sycl::info::fp_config>)                                            \
  X(single_fp_config, std::vector<sycl::info::fp_config>)                                          \
  X(double_fp_config, std::vector<sycl::info::fp_config>)                                          \
  X(global_mem_cache_type, sycl::info::global_mem_cache_type)                                      \
  X(global_mem_cache_line_size, std::uint32_t)                                                     \
  X(global_mem_cache_size, std::uint64_t)                                                          \
  X(global_mem_size, std::uint64_t)                                                                \
  X(max_constant_buffer_size, std::uint64_t)                                                       \
  X(max_constant_args, std::uint32_t)                                                              \
  X(local_mem_type, sycl::info::local_mem_type)                                                    \
  X(local_mem_size, std::uint64_t)                                                                 \
  X(error_correction_support, bool)                                                                \
  X(host_unified_memory, bool)                                                                     \
  X(profiling_timer_resolution, std::size_t)                                                       \
  X(is_endian_little, bool)                                                                        \
  X(is_available, bool)                                                                            \
  X(is_compiler_available, bool)                                                                   \
  X(is_linker_available, bool)                                                                     \
  X(execution_capabilities, std::vector<sycl::info::execution_capability>)                         \
  X(queue_profiling, bool)                                                                         \
  X(built_in_kernels, std::vector<std::string>)                                                    \
  X(built_in_kernel_ids, std::vector<sycl::kernel_id>)                                             \
  X(platform, sycl::platform)                                                                      \
  X(name, std::string)                                                                             \
  X(vendor, std::string)                                                                           \
  X(driver_version, std::string)                                                                   \
  X(profile, std::string)                                                                          \
  X(version, std::string)                                                                          \
  X(backend_version, std::string)                                                                  \
  X(aspects, std::vector<sycl::aspect>)                                                            \
  X(extensions, std::vector<std::string>)                                                          \
  X(printf_buffer_size, std::size_t)                                                               \
  X(preferred_interop_user_sync, bool)                                                             \
  X(parent_device, sycl::device)                                                                   \
  X(partition_max_sub_devices, std::uint32_t)                                                      \
  X(partition_properties, std::vector<sycl::info::partition_property>)                             \
  X(partition_affinity_domains, std::vector<sycl::info::partition_affinity_domain>)                \
  X(partition_type_property, sycl::info::partition_property)                                       \
  X(partition_type_affinity_domain, sycl::info::partition_affinity_domain)                         \
  X(reference_count, std::uint32_t)                                                                \
  CLIFFLESS_ATOMIC_INFO(X)

CLIFFLESS_BEGIN_SYCL

class context;
class device;
class kernel_id;
class platform;

namespace info {

enum class device_type { cpu, gpu, accelerator, custom, automatic, host, all };
enum class partition_property {
  no_partition,
  partition_equally,
  partition_by_counts,
  partition_by_affinity_domain,
};
enum class partition_affinity_domain {
  not_applicable,
  numa,
  L4_cache,
  L3_cache,
  L2_cache,
  L1_cache,
  next_partitionable,
};
enum class local_mem_type { none, local, global };
enum class fp_config {
  denorm,
  inf_nan,
  round_to_nearest,
  round_to_zero,
  round_to_inf,
  fma,
  correctly_rounded_divide_sqrt,
  soft_float,
};
enum class global_mem_cache_type { none, read_only, read_write };
enum class execution_capability { exec_kernel, exec_native_kernel };
enum class event_command_status { submitted, running, complete };

#define CLIFFLESS_DESCRIPTOR(name, Result)                                                         \
  struct name {                                                                                    \
    using return_type = Result;                                                                    \
  };

namespace platform {
CLIFFLESS_PLATFORM_INFO(CLIFFLESS_DESCRIPTOR)
} // namespace platform

namespace context {
CLIFFLESS_CONTEXT_INFO(CLIFFLESS_DESCRIPTOR)
} // namespace context

namespace device {
CLIFFLESS_DEVICE_INFO(CLIFFLESS_DESCRIPTOR)
template <int Dimensions = 3> struct max_work_item_sizes {
  using return_type = range<Dimensions>;
};
} // namespace device

namespace queue {
CLIFFLESS_DESCRIPTOR(context, sycl::context)
CLIFFLESS_DESCRIPTOR(device, sycl::device)
} // namespace queue

namespace event {
CLIFFLESS_DESCRIPTOR(command_execution_status, event_command_status)
} // namespace event

namespace event_profiling {
CLIFFLESS_DESCRIPTOR(command_submit, std::uint64_t)
CLIFFLESS_DESCRIPTOR(command_start, std::uint64_t)
CLIFFLESS_DESCRIPTOR(command_end, std::uint64_t)
} // namespace event_profiling

#undef CLIFFLESS_DESCRIPTOR

} // namespace info

CLIFFLESS_END_SYCL
