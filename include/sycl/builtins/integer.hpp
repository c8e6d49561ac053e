// The integer functions. min, max and clamp are in common.hpp.
#pragma once

#include <sycl/builtins/overloads.hpp>

#include <limits>

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename T, typename... Rest> using Integer = Scalar<is_integer<T>, T, Rest...>;
template <typename T, typename... Rest> using Int32 = Scalar<is_int32<T>, T, Rest...>;

template <typename T> inline constexpr int width = 8 * sizeof(T);

/// The integer of twice the width.
template <typename T>
using Doubled = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<std::is_signed_v<T>, Signed<2 * sizeof(T)>, Unsigned<2 * sizeof(T)>>>;

} // namespace detail::builtins

/// Floating-point numbers are allowed too: they would otherwise find C's `abs(int)`.
template <typename T> detail::builtins::Scalar<detail::builtins::is_number<T>, T> abs(T x) {
  if constexpr (std::is_unsigned_v<T>)
    return x;
  else
    return static_cast<T>(__builtin_elementwise_abs(x));
}

template <typename T, typename U> detail::builtins::Integer<T, U> abs_diff(T x, U y) {
  const auto a = detail::builtins::to_bits(x), b = detail::builtins::to_bits(y);
  return static_cast<T>(x < y ? b - a : a - b);
}

template <typename T, typename U> detail::builtins::Integer<T, U> add_sat(T x, U y) {
  return __builtin_elementwise_add_sat(x, y);
}

template <typename T, typename U> detail::builtins::Integer<T, U> sub_sat(T x, U y) {
  return __builtin_elementwise_sub_sat(x, y);
}

template <typename T, typename U> detail::builtins::Integer<T, U> hadd(T x, U y) {
  return static_cast<T>((x & y) + ((x ^ y) >> 1));
}

template <typename T, typename U> detail::builtins::Integer<T, U> rhadd(T x, U y) {
  return static_cast<T>((x | y) - ((x ^ y) >> 1));
}

template <typename T> detail::builtins::Integer<T> clz(T x) {
  return static_cast<T>(__builtin_clzg(detail::builtins::to_bits(x), detail::builtins::width<T>));
}

template <typename T> detail::builtins::Integer<T> ctz(T x) {
  return static_cast<T>(__builtin_ctzg(detail::builtins::to_bits(x), detail::builtins::width<T>));
}

template <typename T> detail::builtins::Integer<T> popcount(T x) {
  return static_cast<T>(__builtin_popcountg(detail::builtins::to_bits(x)));
}

template <typename T, typename U> detail::builtins::Integer<T, U> mul_hi(T x, U y) {
  return static_cast<T>(detail::builtins::Doubled<T>{x} * y >> detail::builtins::width<T>);
}

template <typename T, typename U, typename V>
detail::builtins::Integer<T, U, V> mad_hi(T a, U b, V c) {
  // NOLINTNEXTLINE(bugprone-misplaced-widening-cast): the sum is meant to wrap.
  return static_cast<T>(detail::builtins::to_bits(sycl::mul_hi(a, b)) +
                        detail::builtins::to_bits(c));
}

template <typename T, typename U, typename V>
detail::builtins::Integer<T, U, V> mad_sat(T a, U b, V c) {
  using Wide = detail::builtins::Doubled<T>;
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers, not characters.
  constexpr Wide least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
  const auto exact = static_cast<Wide>(Wide{a} * b + c);
  return static_cast<T>(exact < least ? least : exact > most ? most : exact);
}

template <typename T, typename U> detail::builtins::Int32<T, U> mul24(T x, U y) {
  return static_cast<T>(detail::builtins::to_bits(x) * detail::builtins::to_bits(y));
}

template <typename T, typename U, typename V>
detail::builtins::Int32<T, U, V> mad24(T x, U y, V z) {
  return static_cast<T>(detail::builtins::to_bits(sycl::mul24(x, y)) +
                        detail::builtins::to_bits(z));
}

template <typename T, typename U> detail::builtins::Integer<T, U> rotate(T v, U count) {
  const auto bits = detail::builtins::to_bits(v);
  return static_cast<T>(__builtin_elementwise_fshl(bits, bits, detail::builtins::to_bits(count)));
}

template <typename High, typename Low, typename T = detail::ElementOf<High>,
          typename = std::enable_if_t<
              detail::builtins::is_integer<T> && sizeof(T) <= 4 &&
              detail::builtins::is_shaped<Low, High, detail::builtins::Unsigned<sizeof(T)>>>>
auto upsample(const High& hi, const Low& lo) {
  using Bits = detail::builtins::Unsigned<2 * sizeof(T)>;
  return detail::builtins::each<detail::WithElement<High, detail::builtins::Doubled<T>>>(
      [](T high, Bits low) { return static_cast<Bits>(high) << detail::builtins::width<T> | low; },
      hi, lo);
}

CLIFFLESS_LIFT(1, abs, is_number)
CLIFFLESS_LIFT(2, abs_diff, is_integer)
CLIFFLESS_LIFT(2, add_sat, is_integer)
CLIFFLESS_LIFT(1, clz, is_integer)
CLIFFLESS_LIFT(1, ctz, is_integer)
CLIFFLESS_LIFT(2, hadd, is_integer)
CLIFFLESS_LIFT(3, mad24, is_int32)
CLIFFLESS_LIFT(3, mad_hi, is_integer)
CLIFFLESS_LIFT(3, mad_sat, is_integer)
CLIFFLESS_LIFT(2, mul24, is_int32)
CLIFFLESS_LIFT(2, mul_hi, is_integer)
CLIFFLESS_LIFT(1, popcount, is_integer)
CLIFFLESS_LIFT(2, rhadd, is_integer)
CLIFFLESS_LIFT(2, rotate, is_integer)
CLIFFLESS_LIFT(2, sub_sat, is_integer)

CLIFFLESS_END_SYCL
