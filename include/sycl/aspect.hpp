#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

enum class aspect {
  cpu,
  gpu,
  accelerator,
  custom,
  emulated,
  host_debuggable,
  fp16,
  fp64,
  atomic64,
  image,
  online_compiler,
  online_linker,
  queue_profiling,
  usm_device_allocations,
  usm_host_allocations,
  usm_atomic_host_allocations,
  usm_shared_allocations,
  usm_atomic_shared_allocations,
  usm_system_allocations,
};

namespace detail {

enum class Support { no_device, some_devices, all_devices };

constexpr Support support_for(aspect feature) {
  switch (feature) {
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
