// sycl_ext_intel_usm_address_spaces. Both of its spaces are global memory to the optimizer, which
// learns at launch where a pointer leads.
#pragma once

#include <sycl/multi_ptr.hpp>

#define SYCL_EXT_INTEL_USM_ADDRESS_SPACES 2

CLIFFLESS_BEGIN_SYCL

namespace ext::intel {
CLIFFLESS_POINTER_ALIASES(device, ext_intel_global_device_space)
CLIFFLESS_POINTER_ALIASES(host, ext_intel_global_host_space)
} // namespace ext::intel

// The deprecated names.
using ext::intel::device_ptr;
using ext::intel::host_ptr;

CLIFFLESS_END_SYCL
