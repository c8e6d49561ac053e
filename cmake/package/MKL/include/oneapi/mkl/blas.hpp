// oneMath's BLAS under the names of oneMKL.
#pragma once

#include <oneapi/math/blas.hpp>

// A call that names no layout is column-major in oneMKL, and does not exist in oneMath.
namespace oneapi::math::blas {
using namespace column_major;
} // namespace oneapi::math::blas

namespace oneapi::mkl {
using namespace math;
} // namespace oneapi::mkl
