// sycl_ext_oneapi_bfloat16_math_functions, for scalars, vec and marray. They compute in float.
#pragma once

#include <sycl/builtins/math.hpp>
#include <sycl/detail/array_operators.hpp>
#include <sycl/ext/oneapi/bfloat16.hpp>

#define SYCL_EXT_ONEAPI_BFLOAT16_MATH_FUNCTIONS 1

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename X, typename... Rest>
using Bfloat16Array = Array<std::is_same_v<ElementOf<X>, ext::oneapi::bfloat16>, X, Rest...>;

/// A float that rounds to the same bfloat16 as the exact `x * y + z` of three bfloat16 does. The
/// nearest float does, unless it lies halfway between two. Then it steps towards the exact sum.
inline float fma_for_bfloat16(float x, float y, float z) {
  const float sum = __builtin_fmaf(x, y, z);
  const std::uint32_t bits = to_bits(sum);
  // Either way, the inner operation is exact. It overflows only if the sum is exact too.
  const float error = __builtin_fabsf(z) * 0x1p14F < __builtin_fabsf(sum)
                          ? __builtin_fmaf(x, y, -sum) + z
                          : __builtin_fmaf(x, y, z - sum);
  if ((bits & 0xFFFF) != 0x8000 || error == 0 || !(__builtin_fabsf(error) < __builtin_inff()))
    return sum;
  return from_bits<float>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

} // namespace detail::builtins

namespace ext::oneapi::experimental {

#define CLIFFLESS_BFLOAT16_FUNCTION(arity, name, of_floats)                                        \
  template <typename = void> bfloat16 name(CLIFFLESS_PARAMETERS_##arity(bfloat16)) {               \
    return of_floats(CLIFFLESS_ARGUMENTS_##arity);                                                 \
  }                                                                                                \
  template <typename X, typename... Rest, std::enable_if_t<sizeof...(Rest) + 1 == arity, int> = 0> \
  detail::builtins::Bfloat16Array<X, Rest...> name(const X& x, const Rest&... rest) {              \
    return CLIFFLESS_EACH(detail::ValueOf<X>, of_floats, x, rest...);                              \
  }
#define CLIFFLESS_BFLOAT16_UNARY(name) CLIFFLESS_BFLOAT16_FUNCTION(1, name, sycl::name)
#define CLIFFLESS_BFLOAT16_EXTREME(name)                                                           \
  CLIFFLESS_BFLOAT16_FUNCTION(2, name, sycl::name)                                                 \
  template <typename X> detail::builtins::Bfloat16Array<X> name(const X& x, bfloat16 y) {          \
    return CLIFFLESS_EACH(detail::ValueOf<X>, sycl::name, x, y);                                   \
  }

CLIFFLESS_BFLOAT16_UNARY(ceil)
CLIFFLESS_BFLOAT16_UNARY(cos)
CLIFFLESS_BFLOAT16_UNARY(exp)
CLIFFLESS_BFLOAT16_UNARY(exp10)
CLIFFLESS_BFLOAT16_UNARY(exp2)
CLIFFLESS_BFLOAT16_UNARY(fabs)
CLIFFLESS_BFLOAT16_UNARY(floor)
CLIFFLESS_BFLOAT16_UNARY(log)
CLIFFLESS_BFLOAT16_UNARY(log10)
CLIFFLESS_BFLOAT16_UNARY(log2)
CLIFFLESS_BFLOAT16_UNARY(rint)
CLIFFLESS_BFLOAT16_UNARY(rsqrt)
CLIFFLESS_BFLOAT16_UNARY(sin)
CLIFFLESS_BFLOAT16_UNARY(sqrt)
CLIFFLESS_BFLOAT16_UNARY(tanh)
CLIFFLESS_BFLOAT16_UNARY(trunc)
CLIFFLESS_BFLOAT16_EXTREME(fmax)
CLIFFLESS_BFLOAT16_EXTREME(fmin)
CLIFFLESS_BFLOAT16_FUNCTION(3, fma, detail::builtins::fma_for_bfloat16)
#undef CLIFFLESS_BFLOAT16_FUNCTION
#undef CLIFFLESS_BFLOAT16_UNARY
#undef CLIFFLESS_BFLOAT16_EXTREME

template <typename = void> bool isnan(bfloat16 x) {
  return (detail::builtins::to_bits(x) & 0x7FFF) > 0x7F80;
}
template <typename X> detail::MaskOf<detail::builtins::Bfloat16Array<X>> isnan(const X& x) {
  return detail::elementwise<detail::MaskOf<detail::ValueOf<X>>>(
      [](bfloat16 element) { return experimental::isnan(element) ? -1 : 0; }, x);
}

} // namespace ext::oneapi::experimental

CLIFFLESS_END_SYCL
