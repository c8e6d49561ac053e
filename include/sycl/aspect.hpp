#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

enum class aspect {
#define __SYCL_ASPECT(name, value) name = (value),
#include <sycl/info/aspects.def>
#undef __SYCL_ASPECT
  sycl_ext_oneapi_bfloat16_math_functions = ext_oneapi_bfloat16_math_functions,
};

namespace detail {

enum class Support { no_device, some_devices, all_devices };

constexpr Support support_for(aspect feature) {
  switch (feature) {
  case aspect::ext_oneapi_async_memory_alloc:
  case aspect::ext_oneapi_bfloat16_math_functions:
  case aspect::ext_oneapi_graph:
  case aspect::ext_oneapi_limited_graph:
  case aspect::online_compiler:
  case aspect::online_linker:
  case aspect::queue_profiling:
  case aspect::usm_device_allocations:
  case aspect::usm_host_allocations:
  case aspect::usm_shared_allocations: return Support::all_devices;
  case aspect::cpu:
  case aspect::gpu:
  case aspect::fp16:
  case aspect::fp64:
  case aspect::atomic64:
  case aspect::ext_intel_device_id:
  case aspect::ext_intel_device_info_uuid:
  case aspect::ext_intel_pci_address:
  case aspect::ext_intel_gpu_eu_count:
  case aspect::ext_intel_gpu_slices:
  case aspect::ext_intel_gpu_subslices_per_slice:
  case aspect::ext_intel_gpu_eu_count_per_subslice:
  case aspect::ext_intel_gpu_hw_threads_per_eu:
  case aspect::ext_intel_max_mem_bandwidth:
  case aspect::ext_intel_free_memory:
  case aspect::ext_intel_memory_clock_rate:
  case aspect::ext_intel_memory_bus_width:
  case aspect::usm_atomic_host_allocations:
  case aspect::usm_atomic_shared_allocations:
  case aspect::usm_system_allocations: return Support::some_devices;
  default: return Support::no_device;
  }
}

} // namespace detail

template <aspect Aspect>
struct any_device_has
    : std::bool_constant<detail::support_for(Aspect) != detail::Support::no_device> {};
template <aspect Aspect>
struct all_devices_have
    : std::bool_constant<detail::support_for(Aspect) == detail::Support::all_devices> {};

template <aspect Aspect> inline constexpr bool any_device_has_v = any_device_has<Aspect>::value;
template <aspect Aspect> inline constexpr bool all_devices_have_v = all_devices_have<Aspect>::value;

CLIFFLESS_END_SYCL
