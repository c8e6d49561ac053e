// OpenCL's names for types, which older programs use with any back end.
#pragma once

#include <sycl/half.hpp>
#include <sycl/vec.hpp>

CLIFFLESS_BEGIN_SYCL

namespace opencl {
using cl_bool = bool;
using cl_char = std::int8_t;
using cl_uchar = std::uint8_t;
using cl_short = std::int16_t;
using cl_ushort = std::uint16_t;
using cl_int = std::int32_t;
using cl_uint = std::uint32_t;
using cl_long = std::int64_t;
using cl_ulong = std::uint64_t;
using cl_half = half;
using cl_float = float;
using cl_double = double;
} // namespace opencl

// The pixels of SYCL 1.2.1. Its other `cl_` names are left out: under `using namespace sycl`, each
// is ambiguous with the type of that name in OpenCL's own headers.
using cl_int4 = vec<opencl::cl_int, 4>;
using cl_uint4 = vec<opencl::cl_uint, 4>;
using cl_half4 = vec<opencl::cl_half, 4>;
using cl_float4 = vec<opencl::cl_float, 4>;

CLIFFLESS_END_SYCL
