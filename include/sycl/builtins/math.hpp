// The math functions. Those of C are the host's libm, whose calls the optimizer replaces in
// kernels.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <cliffless/quotient.hpp>
#include <sycl/builtins/overloads.hpp>

#include <utility>

extern "C" {
float __cliffless_math_rsqrtf(float x) noexcept;
double __cliffless_math_rsqrt(double x) noexcept;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
CLIFFLESS_BEGIN_SYCL

// The functions that C has too.

#define CLIFFLESS_DEFINE_LIBM(T, suffix, arity, name)                                              \
  template <typename = void> T name(CLIFFLESS_PARAMETERS_##arity(T)) {                             \
    return __builtin_##name##suffix(CLIFFLESS_ARGUMENTS_##arity);                                  \
  }
#define CLIFFLESS_LIBM(arity, name)                                                                \
  CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_LIBM, arity, name)                                          \
  CLIFFLESS_LIFT(arity, name, is_real) CLIFFLESS_CONVERT_TO_HALF(name)

CLIFFLESS_LIBM(1, acos)
CLIFFLESS_LIBM(1, acosh)
CLIFFLESS_LIBM(1, asin)
CLIFFLESS_LIBM(1, asinh)
CLIFFLESS_LIBM(1, atan)
CLIFFLESS_LIBM(2, atan2)
CLIFFLESS_LIBM(1, atanh)
CLIFFLESS_LIBM(1, cbrt)
CLIFFLESS_LIBM(1, ceil)
CLIFFLESS_LIBM(2, copysign)
CLIFFLESS_LIBM(1, cos)
CLIFFLESS_LIBM(1, cosh)
CLIFFLESS_LIBM(1, erf)
CLIFFLESS_LIBM(1, erfc)
CLIFFLESS_LIBM(1, exp)
CLIFFLESS_LIBM(1, exp10)
CLIFFLESS_LIBM(1, exp2)
CLIFFLESS_LIBM(1, expm1)
CLIFFLESS_LIBM(1, fabs)
CLIFFLESS_LIBM(2, fdim)
CLIFFLESS_LIBM(1, floor)
CLIFFLESS_LIBM(2, fmax)
CLIFFLESS_LIBM(2, fmin)
CLIFFLESS_LIBM(2, fmod)
CLIFFLESS_LIBM(2, hypot)
CLIFFLESS_LIBM(1, lgamma)
CLIFFLESS_LIBM(1, log)
CLIFFLESS_LIBM(1, log10)
CLIFFLESS_LIBM(1, log1p)
CLIFFLESS_LIBM(1, log2)
CLIFFLESS_LIBM(1, logb)
CLIFFLESS_LIBM(2, pow)
CLIFFLESS_LIBM(2, remainder)
CLIFFLESS_LIBM(1, rint)
CLIFFLESS_LIBM(1, round)
CLIFFLESS_LIBM(1, sin)
CLIFFLESS_LIBM(1, sinh)
CLIFFLESS_LIBM(1, sqrt)
CLIFFLESS_LIBM(1, tan)
CLIFFLESS_LIBM(1, tanh)
CLIFFLESS_LIBM(1, tgamma)
CLIFFLESS_LIBM(1, trunc)
CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_LIBM, 3, fma)
CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_LIBM, 2, nextafter)
CLIFFLESS_BROADCAST(fmax, is_real)
CLIFFLESS_BROADCAST(fmin, is_real)

// The others, for float and double.

namespace detail::builtins {

template <typename T> inline constexpr T pi = T(3.14159265358979323846);

/// A quiet NaN with as much of the code as fits.
template <typename T> T nan(Unsigned<sizeof(T)> code) {
  using Bits = decltype(code);
  constexpr int code_bits = sizeof(T) == 2 ? 9 : sizeof(T) == 4 ? 22 : 51;
  constexpr Bits quiet = Bits(~Bits{}) >> (code_bits + 1) << code_bits;
  return from_bits<T>(quiet | (code & ((Bits{1} << code_bits) - 1)));
}

inline std::uint16_t as_code(std::uint16_t code) { return code; }
inline std::uint32_t as_code(std::uint32_t code) { return code; }
inline std::uint64_t as_code(std::uint64_t code) { return code; }

template <typename T> T acospi(T x) { return sycl::acos(x) / pi<T>; }
template <typename T> T asinpi(T x) { return sycl::asin(x) / pi<T>; }
template <typename T> T atanpi(T x) { return sycl::atan(x) / pi<T>; }
template <typename T> T atan2pi(T y, T x) { return sycl::atan2(y, x) / pi<T>; }

/// sin(pi |x| + shift pi / 2), with an exact reduction. Its zeros are positive.
template <typename T> T shifted_sinpi(T x, int shift) {
  const T turn = sycl::fabs(x - 2 * sycl::trunc(x / 2));
  const T quarters = sycl::rint(2 * turn);
  const T angle = pi<T> * (turn - quarters / 2);
  const T quadrant = quarters + T(shift);
  const T sine = sycl::sin(angle), cosine = sycl::cos(angle);
  const T value = quadrant == 1 || quadrant == 3 || quadrant == 5 ? cosine : sine;
  return quadrant == 2 || quadrant == 3 ? 0 - value : value;
}
template <typename T> T cospi(T x) { return shifted_sinpi(x, 1); }
template <typename T> T sinpi(T x) { return sycl::copysign(T(1), x) * shifted_sinpi(x, 0); }
template <typename T> T tanpi(T x) { return sinpi(x) / cospi(x); }

template <typename T> T mad(T a, T b, T c) { return a * b + c; }

template <typename T> T maxmag(T x, T y) {
  const T a = sycl::fabs(x), b = sycl::fabs(y);
  return a > b ? x : b > a ? y : sycl::fmax(x, y);
}
template <typename T> T minmag(T x, T y) {
  const T a = sycl::fabs(x), b = sycl::fabs(y);
  return a < b ? x : b < a ? y : sycl::fmin(x, y);
}

template <typename T> T powr(T x, T y) {
  const bool extreme_base = x == 0 || __builtin_isinf(x);
  const bool undefined = x < 0 || __builtin_isunordered(x, y) || (extreme_base && y == 0) ||
                         (x == 1 && __builtin_isinf(y));
  return undefined ? nan<T>(0) : sycl::pow(sycl::fabs(x), y);
}

template <typename T> T pown(T x, int n) {
  if (n >= 0 && n < 8) {
    const T square = x * x;
    return ((n & 1) != 0 ? x : 1) * ((n & 2) != 0 ? square : 1) *
           ((n & 4) != 0 ? square * square : 1);
  }
  // A float cannot hold every int.
  const int rest = sizeof(T) == 4 && (n > 1 << 24 || n < -(1 << 24)) ? n % 256 : 0;
  const T power = sycl::pow(x, T(n - rest));
  return rest == 0 ? power : power * sycl::pow(x, T(rest));
}

template <typename T> T rootn(T x, int n) {
  const bool odd = n % 2 != 0;
  if (n == 0 || (x < 0 && !odd)) return nan<T>(0);
  const T base = sycl::fabs(x), exponent = 1 / T(n);
  const T root = sycl::pow(base, exponent);
  // The rounding of the exponent is magnified by the logarithm of the base.
  const T error = sycl::fma(-exponent, T(n), T(1)) * exponent * sycl::log(base);
  const T refined = root == 0 || __builtin_isinf(root) ? root : sycl::fma(root, error, root);
  return odd ? sycl::copysign(refined, x) : refined;
}

template <typename T> T rsqrt(T x) {
  if (!__cliffless_on_device()) return 1 / sycl::sqrt(x);
  if constexpr (is_float<T>)
    return __cliffless_math_rsqrtf(x);
  else
    return __cliffless_math_rsqrt(x);
}

// A half has its own neighbours, and must not be rounded twice.

template <typename T> T nextafter(T x, T y) {
  if constexpr (std::is_same_v<T, half>) {
    const float from = x, to = y;
    if (__builtin_isunordered(from, to)) return nan<T>(0);
    if (from == to) return y;
    if (from == 0) return from_bits<T>(to < 0 ? 0x8001 : 1);
    return from_bits<T>(
        static_cast<std::uint16_t>(to_bits(x) + ((from < to) == (from > 0) ? 1 : -1)));
  } else {
    return sycl::nextafter(x, y);
  }
}

template <typename T> T fma(T a, T b, T c) {
  if constexpr (std::is_same_v<T, half>) {
    // A device may have no doubles. The product is exact as a float, and so is the error of the
    // sum. An inexact sum is made odd, so that it is never taken for a tie between two halves.
    const float product = promote(a) * promote(b), addend = promote(c), sum = product + addend;
    const float part = sum - product, error = (product - (sum - part)) + (addend - part);
    const auto bits = sycl::bit_cast<std::uint32_t>(sum);
    if (bits % 2 == 1 || !(error < 0 || error > 0)) return T(sum);
    return T(sycl::bit_cast<float>((error > 0) == (sum > 0) ? bits + 1 : bits - 1));
  } else {
    return sycl::fma(a, b, c);
  }
}

// The functions with a second result, which take halves too.

template <typename T> T fract(T x, T& whole) {
  const Promoted<T> value = x, below = sycl::floor(value);
  whole = T(below);
  if (value == 0 || __builtin_isinf(value)) return T(sycl::copysign(Promoted<T>{}, value));
  const Promoted<T> limit = from_bits<T>(to_bits(T(1)) - 1);
  return T(value - below > limit ? limit : value - below);
}

template <typename T> T frexp(T x, int& exponent) {
  if constexpr (std::is_same_v<T, double>)
    return __builtin_frexp(x, &exponent);
  else
    return T(__builtin_frexpf(x, &exponent));
}

template <typename T> T lgamma_r(T x, int& sign) {
  const Promoted<T> value = x, below = sycl::floor(value);
  const bool odd_interval = value < 0 && value != below && sycl::floor(below / 2) != below / 2;
  sign = odd_interval || (value == 0 && __builtin_signbit(value)) ? -1 : 1;
  return T(sycl::lgamma(value));
}

template <typename T> T modf(T x, T& whole) {
  const Promoted<T> value = x, integer = sycl::trunc(value);
  whole = T(integer);
  return T(sycl::copysign(value == integer ? 0 : value - integer, value));
}

template <typename T> T remquo(T x, T y, int& quotient) {
  const Promoted<T> a = x, b = y, result = sycl::remainder(a, b);
  quotient = cliffless::quotient_bits(a, b, result, sycl::fmod(sycl::fabs(a), 128 * sycl::fabs(b)));
  return T(result);
}

template <typename T> T sincos(T x, T& cosine) {
  cosine = T(sycl::cos(promote(x)));
  return T(sycl::sin(promote(x)));
}

/// Applies a function that leaves a second result in its last argument to each element of arrays.
template <typename Second, typename Function, typename Pointer, typename X, typename... Rest>
ValueOf<X> each_with_output(const Function& function, Pointer output, const X& x,
                            const Rest&... rest) {
  ValueOf<X> result;
  WithElement<X, Second> second;
  for (std::size_t i = 0; i < Elements<X>::count; ++i)
    result[i] = function(detail::element(x, i), detail::element(rest, i)..., second[i]);
  *output = second;
  return result;
}

/// Valid if a `Value` can be stored through a `Pointer`, which may be a multi_ptr.
template <typename Pointer, typename Value>
using IfPointsTo = std::enable_if_t<std::is_same_v<decltype(*std::declval<Pointer>()), Value&>>;

} // namespace detail::builtins

#define CLIFFLESS_DEFINE_OWN(T, suffix, arity, name)                                               \
  template <typename = void> T name(CLIFFLESS_PARAMETERS_##arity(T)) {                             \
    return detail::builtins::name(CLIFFLESS_ARGUMENTS_##arity);                                    \
  }
#define CLIFFLESS_OWN(arity, name)                                                                 \
  CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_OWN, arity, name)                                           \
  CLIFFLESS_LIFT(arity, name, is_real) CLIFFLESS_CONVERT_TO_HALF(name)

CLIFFLESS_OWN(1, acospi)
CLIFFLESS_OWN(1, asinpi)
CLIFFLESS_OWN(2, atan2pi)
CLIFFLESS_OWN(1, atanpi)
CLIFFLESS_OWN(1, cospi)
CLIFFLESS_OWN(3, mad)
CLIFFLESS_OWN(2, maxmag)
CLIFFLESS_OWN(2, minmag)
CLIFFLESS_OWN(2, powr)
CLIFFLESS_OWN(1, rsqrt)
CLIFFLESS_OWN(1, sinpi)
CLIFFLESS_OWN(1, tanpi)

template <typename X, typename Y, typename Z>
detail::builtins::Lifted<detail::builtins::is_real<detail::ElementOf<X>>, X, Y, Z>
fma(const X& a, const Y& b, const Z& c) {
  return detail::builtins::each<detail::ValueOf<X>>(
      [](auto... e) { return detail::builtins::fma(e...); }, a, b, c);
}

template <typename X, typename Y>
detail::builtins::Lifted<detail::builtins::is_real<detail::ElementOf<X>>, X, Y>
nextafter(const X& x, const Y& y) {
  return detail::builtins::each<detail::ValueOf<X>>(
      [](auto... e) { return detail::builtins::nextafter(e...); }, x, y);
}

// The functions of integers, and those that give one.

#define CLIFFLESS_DEFINE_WITH_INT(T, suffix, unused)                                               \
  template <typename = void> int ilogb(T x) { return __builtin_ilogb##suffix(x); }                 \
  template <typename = void> T ldexp(T x, int k) { return __builtin_ldexp##suffix(x, k); }         \
  template <typename = void> T pown(T x, int y) { return detail::builtins::pown(x, y); }           \
  template <typename = void> T rootn(T x, int y) { return detail::builtins::rootn(x, y); }
#define CLIFFLESS_LIFT_WITH_INT(name)                                                              \
  template <typename X, typename Y>                                                                \
  detail::builtins::Array<detail::builtins::is_real<detail::ElementOf<X>> &&                       \
                              detail::builtins::is_shaped<Y, X, int>,                              \
                          X>                                                                       \
  name(const X& x, const Y& y) {                                                                   \
    return CLIFFLESS_EACH(detail::ValueOf<X>, name, x, y);                                         \
  }                                                                                                \
  template <typename X>                                                                            \
  detail::builtins::Lifted<detail::builtins::is_real<detail::ElementOf<X>>, X> name(const X& x,    \
                                                                                    int y) {       \
    return CLIFFLESS_EACH(detail::ValueOf<X>, name, x, y);                                         \
  }

CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_WITH_INT, )
CLIFFLESS_LIFT_WITH_INT(ldexp)
CLIFFLESS_LIFT_WITH_INT(pown)
CLIFFLESS_LIFT_WITH_INT(rootn)

template <typename X>
detail::WithElement<detail::builtins::Lifted<detail::builtins::is_real<detail::ElementOf<X>>, X>,
                    int>
ilogb(const X& x) {
  using Result = detail::WithElement<X, int>;
  return CLIFFLESS_EACH(Result, ilogb, x);
}

template <typename X, typename Code = detail::ElementOf<X>,
          typename = std::enable_if_t<detail::builtins::is_integer<Code> &&
                                      std::is_unsigned_v<Code> && sizeof(Code) >= 2>>
auto nan(const X& nancode) {
  using T = std::conditional_t<sizeof(Code) == 2, half,
                               std::conditional_t<sizeof(Code) == 4, float, double>>;
  return detail::builtins::each<detail::WithElement<X, T>>(
      [](Code code) { return detail::builtins::nan<T>(code); }, nancode);
}

/// For a class that converts to a code.
template <typename X,
          std::enable_if_t<std::is_class_v<X> && !detail::Elements<X>::is_array, int> = 0>
auto nan(const X& nancode) -> decltype(sycl::nan(detail::builtins::as_code(nancode))) {
  return sycl::nan(detail::builtins::as_code(nancode));
}

// The functions with a second result, whose elements are `Second`.

#define CLIFFLESS_DEFINE_WITH_OUTPUT(T, suffix, arity, name, Second)                               \
  template <typename Pointer, typename = detail::builtins::IfPointsTo<Pointer, Second(T)>>         \
  T name(CLIFFLESS_PARAMETERS_##arity(T), Pointer output) {                                        \
    return detail::builtins::name(CLIFFLESS_ARGUMENTS_##arity, *output);                           \
  }
#define CLIFFLESS_LIFT_WITH_OUTPUT(name, Second)                                                   \
  template <typename Pointer, typename X,                                                          \
            typename = detail::builtins::IfPointsTo<Pointer, Second(half)>>                        \
  detail::builtins::IfHalf<X> name(X x, Pointer output) {                                          \
    return detail::builtins::name(x, *output);                                                     \
  }                                                                                                \
  template <typename X, typename Pointer, typename T = detail::ElementOf<X>,                       \
            typename = detail::builtins::IfPointsTo<Pointer, detail::WithElement<X, Second(T)>>>   \
  detail::builtins::Array<detail::builtins::is_real<T>, X> name(const X& x, Pointer output) {      \
    return detail::builtins::each_with_output<Second(T)>(                                          \
        [](T e, Second(T) & second) { return detail::builtins::name(e, second); }, output, x);     \
  }
#define CLIFFLESS_WITH_OUTPUT(name, Second)                                                        \
  CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_WITH_OUTPUT, 1, name, Second)                               \
  CLIFFLESS_LIFT_WITH_OUTPUT(name, Second)
#define CLIFFLESS_SAME(T) T
#define CLIFFLESS_INT(T) int

CLIFFLESS_WITH_OUTPUT(fract, CLIFFLESS_SAME)
CLIFFLESS_WITH_OUTPUT(frexp, CLIFFLESS_INT)
CLIFFLESS_WITH_OUTPUT(lgamma_r, CLIFFLESS_INT)
CLIFFLESS_WITH_OUTPUT(modf, CLIFFLESS_SAME)
CLIFFLESS_WITH_OUTPUT(sincos, CLIFFLESS_SAME)
CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_WITH_OUTPUT, 2, remquo, CLIFFLESS_INT)

template <typename Pointer, typename X, typename = detail::builtins::IfPointsTo<Pointer, int>>
detail::builtins::IfHalf<X> remquo(X x, X y, Pointer quo) {
  return detail::builtins::remquo(x, y, *quo);
}

template <typename X, typename Y, typename Pointer, typename T = detail::ElementOf<X>,
          typename = detail::builtins::IfPointsTo<Pointer, detail::WithElement<X, int>>>
detail::builtins::Array<detail::builtins::is_real<T>, X, Y> remquo(const X& x, const Y& y,
                                                                   Pointer quo) {
  return detail::builtins::each_with_output<int>(
      [](T a, T b, int& quotient) { return detail::builtins::remquo(a, b, quotient); }, quo, x, y);
}

CLIFFLESS_CONVERT_TO_HALF(fma)
CLIFFLESS_CONVERT_TO_HALF(fract)
CLIFFLESS_CONVERT_TO_HALF(frexp)
CLIFFLESS_CONVERT_TO_HALF(ilogb)
CLIFFLESS_CONVERT_TO_HALF(ldexp)
CLIFFLESS_CONVERT_TO_HALF(lgamma_r)
CLIFFLESS_CONVERT_TO_HALF(modf)
CLIFFLESS_CONVERT_TO_HALF(nextafter)
CLIFFLESS_CONVERT_TO_HALF(pown)
CLIFFLESS_CONVERT_TO_HALF(remquo)
CLIFFLESS_CONVERT_TO_HALF(rootn)
CLIFFLESS_CONVERT_TO_HALF(sincos)

#undef CLIFFLESS_DEFINE_LIBM
#undef CLIFFLESS_DEFINE_OWN
#undef CLIFFLESS_DEFINE_WITH_INT
#undef CLIFFLESS_DEFINE_WITH_OUTPUT
#undef CLIFFLESS_INT
#undef CLIFFLESS_LIBM
#undef CLIFFLESS_LIFT_WITH_INT
#undef CLIFFLESS_LIFT_WITH_OUTPUT
#undef CLIFFLESS_OWN
#undef CLIFFLESS_SAME
#undef CLIFFLESS_WITH_OUTPUT

CLIFFLESS_END_SYCL
// NOLINTEND(bugprone-macro-parentheses)
