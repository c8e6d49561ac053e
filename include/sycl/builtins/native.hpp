// The math functions that may trade accuracy for speed. On the host they are the full ones.
#pragma once

#include <sycl/builtins/math.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses)

// A GPU's instructions for the second group have a small absolute error, but not the small relative
// error that half_precision promises.
#define CLIFFLESS_RELATIVE_FUNCTIONS(DEFINE)                                                       \
  DEFINE(2, divide, x / y)                                                                         \
  DEFINE(1, exp, sycl::exp(x))                                                                     \
  DEFINE(1, exp10, sycl::exp10(x))                                                                 \
  DEFINE(1, exp2, sycl::exp2(x))                                                                   \
  DEFINE(1, rsqrt, sycl::rsqrt(x))                                                                 \
  DEFINE(1, sqrt, sycl::sqrt(x))
#define CLIFFLESS_ABSOLUTE_FUNCTIONS(DEFINE)                                                       \
  DEFINE(1, cos, sycl::cos(x))                                                                     \
  DEFINE(1, log, sycl::log(x))                                                                     \
  DEFINE(1, log10, sycl::log10(x))                                                                 \
  DEFINE(1, log2, sycl::log2(x))                                                                   \
  DEFINE(2, powr, sycl::powr(x, y))                                                                \
  DEFINE(1, sin, sycl::sin(x))                                                                     \
  DEFINE(1, tan, sycl::tan(x))

#define CLIFFLESS_DECLARE(arity, name, full)                                                       \
  extern "C" float __cliffless_math_native_##name##f(CLIFFLESS_PARAMETERS_##arity(float)) noexcept;
#define CLIFFLESS_DEFINE(arity, name, result)                                                      \
  template <typename = void> float name(CLIFFLESS_PARAMETERS_##arity(float)) { return result; }    \
  CLIFFLESS_LIFT(arity, name, is_float)
#define CLIFFLESS_APPROXIMATE(arity, name, full)                                                   \
  CLIFFLESS_DEFINE(arity, name,                                                                    \
                   __cliffless_on_device()                                                         \
                       ? __cliffless_math_native_##name##f(CLIFFLESS_ARGUMENTS_##arity)            \
                       : full)

CLIFFLESS_RELATIVE_FUNCTIONS(CLIFFLESS_DECLARE)
CLIFFLESS_ABSOLUTE_FUNCTIONS(CLIFFLESS_DECLARE)

CLIFFLESS_BEGIN_SYCL

namespace native {
CLIFFLESS_RELATIVE_FUNCTIONS(CLIFFLESS_APPROXIMATE)
CLIFFLESS_ABSOLUTE_FUNCTIONS(CLIFFLESS_APPROXIMATE)
CLIFFLESS_DEFINE(1, recip, divide(1.0F, x))
} // namespace native

namespace half_precision {
using native::divide, native::exp, native::exp10, native::exp2, native::recip, native::rsqrt,
    native::sqrt;
CLIFFLESS_ABSOLUTE_FUNCTIONS(CLIFFLESS_DEFINE)
} // namespace half_precision

CLIFFLESS_END_SYCL

#undef CLIFFLESS_ABSOLUTE_FUNCTIONS
#undef CLIFFLESS_APPROXIMATE
#undef CLIFFLESS_DECLARE
#undef CLIFFLESS_DEFINE
#undef CLIFFLESS_RELATIVE_FUNCTIONS

// NOLINTEND(bugprone-macro-parentheses)
