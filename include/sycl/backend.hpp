#pragma once

#include <cliffless/export.hpp>
#include <sycl/detail/config.hpp>

#include <iosfwd>

#define SYCL_EXT_CLIFFLESS_BACKEND_CPU 1
#define SYCL_EXT_CLIFFLESS_BACKEND_CUDA 1
#define SYCL_EXT_CLIFFLESS_BACKEND_HIP 1
// Programs take it to mean that they can include OpenCL's headers. Interop itself needs none.
#if __has_include(<CL/cl.h>)
#define SYCL_BACKEND_OPENCL 1
#endif

CLIFFLESS_BEGIN_SYCL

/// GPUs have the names that existing programs use. No device has Level Zero, but programs name it.
enum class backend {
  ext_cliffless_cpu,
  ext_oneapi_cuda,
  opencl,
  ext_oneapi_level_zero,
  ext_oneapi_hip
};

CLIFFLESS_API std::ostream& operator<<(std::ostream& out, backend which);

namespace detail {

/// The base of the classes that a back end could answer queries about.
struct BackendInfo {
  template <typename Param> typename Param::return_type get_backend_info() const {
    static_assert(sizeof(Param) == 0, "no back end has descriptors of its own: use get_info");
  }
};

} // namespace detail

CLIFFLESS_END_SYCL
