// oneMath under the names of oneMKL.
#pragma once

#include <oneapi/math.hpp>
#include <oneapi/mkl/blas.hpp>
