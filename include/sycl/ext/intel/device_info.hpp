// sycl_ext_intel_device_info: what a device's driver says of the hardware.
#pragma once

#include <sycl/detail/config.hpp>

#include <array>
#include <string>

#define SYCL_EXT_INTEL_DEVICE_INFO 6

/// The descriptor, its result, and the aspect of the devices that answer.
#define CLIFFLESS_HARDWARE_INFO(X)                                                                 \
  X(device_id, std::uint32_t, ext_intel_device_id)                                                 \
  X(uuid, sycl::detail::Uuid, ext_intel_device_info_uuid)                                          \
  X(pci_address, std::string, ext_intel_pci_address)                                               \
  X(gpu_eu_simd_width, std::uint32_t, ext_intel_gpu_eu_simd_width)                                 \
  X(gpu_eu_count, std::uint32_t, ext_intel_gpu_eu_count)                                           \
  X(gpu_slices, std::uint32_t, ext_intel_gpu_slices)                                               \
  X(gpu_subslices_per_slice, std::uint32_t, ext_intel_gpu_subslices_per_slice)                     \
  X(gpu_eu_count_per_subslice, std::uint32_t, ext_intel_gpu_eu_count_per_subslice)                 \
  X(gpu_hw_threads_per_eu, std::uint32_t, ext_intel_gpu_hw_threads_per_eu)                         \
  X(max_mem_bandwidth, std::uint64_t, ext_intel_max_mem_bandwidth)                                 \
  X(memory_clock_rate, std::uint32_t, ext_intel_memory_clock_rate)                                 \
  X(memory_bus_width, std::uint32_t, ext_intel_memory_bus_width)

CLIFFLESS_BEGIN_SYCL

namespace detail {
using Uuid = std::array<unsigned char, 16>;
} // namespace detail

namespace ext::intel::info::device {

#define CLIFFLESS_DESCRIPTOR(name, Result, feature)                                                \
  struct name {                                                                                    \
    using return_type = Result;                                                                    \
  };
CLIFFLESS_HARDWARE_INFO(CLIFFLESS_DESCRIPTOR)
CLIFFLESS_DESCRIPTOR(free_memory, std::uint64_t, ext_intel_free_memory)
#undef CLIFFLESS_DESCRIPTOR

} // namespace ext::intel::info::device

// The deprecated names.
namespace info::device {
#define CLIFFLESS_OLD_NAME(name, Result, feature) using feature = ext::intel::info::device::name;
CLIFFLESS_HARDWARE_INFO(CLIFFLESS_OLD_NAME)
#undef CLIFFLESS_OLD_NAME
} // namespace info::device

CLIFFLESS_END_SYCL
