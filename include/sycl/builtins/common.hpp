// The common functions, with the integer forms of min, max and clamp.
#pragma once

#include <sycl/builtins/math.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename T, typename... Rest> using Number = Scalar<is_number<T>, T, Rest...>;
template <typename T, typename... Rest> using RealScalar = Scalar<is_real<T>, T, Rest...>;
template <typename X> using RealArray = Array<is_real<ElementOf<X>>, X>;

} // namespace detail::builtins

// With a template parameter for each operand, these yield to std's functions of the same names.

template <typename T, typename U> detail::builtins::Number<T, U> min(T x, U y) {
  if constexpr (std::is_integral_v<T>)
    return __builtin_elementwise_min(x, y);
  else
    return y < x ? y : x;
}

template <typename T, typename U> detail::builtins::Number<T, U> max(T x, U y) {
  if constexpr (std::is_integral_v<T>)
    return __builtin_elementwise_max(x, y);
  else
    return x < y ? y : x;
}

template <typename T, typename U, typename V>
detail::builtins::Number<T, U, V> clamp(T x, U minval, V maxval) {
  if constexpr (std::is_integral_v<T>)
    return sycl::min(sycl::max(x, minval), maxval);
  else
    return sycl::fmin(sycl::fmax(x, minval), maxval);
}

// With an explicit type, as in min<int>(i, size), the operands convert to it.

template <typename T> T min(detail::builtins::Number<T> x, detail::builtins::Number<T> y) {
  return sycl::min(x, y);
}

template <typename T> T max(detail::builtins::Number<T> x, detail::builtins::Number<T> y) {
  return sycl::max(x, y);
}

template <typename T>
T clamp(detail::builtins::Number<T> x, detail::builtins::Number<T> minval,
        detail::builtins::Number<T> maxval) {
  return sycl::clamp(x, minval, maxval);
}

template <typename T> detail::builtins::RealScalar<T> degrees(T radians) {
  return T(180 / detail::builtins::pi<double>) * radians;
}

template <typename T> detail::builtins::RealScalar<T> radians(T degrees) {
  return T(detail::builtins::pi<double> / 180) * degrees;
}

template <typename T, typename U, typename V>
detail::builtins::RealScalar<T, U, V> mix(T x, U y, V a) {
  return x + (y - x) * a;
}

template <typename T> detail::builtins::RealScalar<T> sign(T x) {
  return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0;
}

namespace detail::builtins {

/// Halves are rounded at each step of the specification's formula, as the Khronos suite expects.
template <typename T> T smoothstep(T edge0, T edge1, T x) {
  const T t = T(sycl::clamp<Promoted<T>>((x - edge0) / (edge1 - edge0), 0, 1));
  return t * t * (T(3) - T(2) * t);
}

} // namespace detail::builtins

template <typename T, typename U, typename V>
detail::builtins::RealScalar<T, U, V> smoothstep(T edge0, U edge1, V x) {
  return detail::builtins::smoothstep(edge0, edge1, x);
}

template <typename T, typename U> detail::builtins::RealScalar<T, U> step(T edge, U x) {
  return x < edge ? 0 : 1;
}

CLIFFLESS_LIFT(3, clamp, is_number)
CLIFFLESS_LIFT(1, degrees, is_real)
CLIFFLESS_LIFT(2, max, is_number)
CLIFFLESS_LIFT(2, min, is_number)
CLIFFLESS_LIFT(3, mix, is_real)
CLIFFLESS_LIFT(1, radians, is_real)
CLIFFLESS_LIFT(1, sign, is_real)
CLIFFLESS_LIFT(2, step, is_real)

template <typename X, typename Y, typename Z>
detail::builtins::Lifted<detail::builtins::is_real<detail::ElementOf<X>>, X, Y, Z>
smoothstep(const X& edge0, const Y& edge1, const Z& x) {
  return detail::builtins::each<detail::ValueOf<X>>(
      [](auto... e) { return detail::builtins::smoothstep(e...); }, edge0, edge1, x);
}

// Arrays with scalars.

CLIFFLESS_BROADCAST(max, is_number)
CLIFFLESS_BROADCAST(min, is_number)

template <typename X>
detail::builtins::Array<detail::builtins::is_number<detail::ElementOf<X>>, X>
clamp(const X& x, detail::ElementOf<X> minval, detail::ElementOf<X> maxval) {
  return CLIFFLESS_EACH(detail::ValueOf<X>, clamp, x, minval, maxval);
}

template <typename X, typename Y, typename = std::enable_if_t<detail::builtins::are_alike<X, Y>>>
detail::builtins::RealArray<X> mix(const X& x, const Y& y, detail::ElementOf<X> a) {
  return CLIFFLESS_EACH(detail::ValueOf<X>, mix, x, y, a);
}

template <typename X>
detail::builtins::RealArray<X> smoothstep(detail::ElementOf<X> edge0, detail::ElementOf<X> edge1,
                                          const X& x) {
  return detail::builtins::each<detail::ValueOf<X>>(
      [](auto... e) { return detail::builtins::smoothstep(e...); }, edge0, edge1, x);
}

template <typename X> detail::builtins::RealArray<X> step(detail::ElementOf<X> edge, const X& x) {
  return CLIFFLESS_EACH(detail::ValueOf<X>, step, edge, x);
}

// Under `using namespace std`, std's functions would take vecs if these were not more specialised.

template <typename T, int N> vec<T, N> min(const vec<T, N>& x, const vec<T, N>& y) {
  return CLIFFLESS_EACH(std::decay_t<decltype(x)>, min, x, y);
}

template <typename T, int N> vec<T, N> max(const vec<T, N>& x, const vec<T, N>& y) {
  return CLIFFLESS_EACH(std::decay_t<decltype(x)>, max, x, y);
}

template <typename T, int N>
vec<T, N> clamp(const vec<T, N>& x, const vec<T, N>& minval, const vec<T, N>& maxval) {
  return CLIFFLESS_EACH(std::decay_t<decltype(x)>, clamp, x, minval, maxval);
}

CLIFFLESS_END_SYCL
