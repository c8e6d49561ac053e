// The functions of libm that take pointers or integers, or are plain work on bits. They are the
// same for every target, and call only functions of floating-point values.
#include "compiler/builtins/library/floating_point.hpp"

#include <cliffless/quotient.hpp>

namespace cliffless {

// The symbols of libm, as overloads.
float sin(float) noexcept asm("sinf");
double sin(double) noexcept asm("sin");
float cos(float) noexcept asm("cosf");
double cos(double) noexcept asm("cos");
float lgamma(float) noexcept asm("lgammaf");
double lgamma(double) noexcept asm("lgamma");
float fmod(float, float) noexcept asm("fmodf");
double fmod(double, double) noexcept asm("fmod");
float remainder(float, float) noexcept asm("remainderf");
double remainder(double, double) noexcept asm("remainder");

namespace {

template <typename T> bool is_negative(T x) { return __builtin_signbit(x); }
template <typename T> bool has_exponent(T x) { return x != 0 && magnitude(x) < infinity<T>; }

template <typename T> T fdim(T x, T y) { return x <= y ? 0 : x - y; }

template <typename T> T frexp(T x, int* exponent) {
  const int shift = magnitude(x) < smallest_normal<T> ? fraction_bits<T> : 0;
  const Bits<T> bits = to_bits(magnitude(x) * power_of_two<T>(shift));
  const T fraction = from_bits<T>((bits & fraction_mask<T>) | to_bits(T(0.5)));
  const int found = static_cast<int>(bits >> fraction_bits<T>) - (bias<T> - 1) - shift;
  *exponent = has_exponent(x) ? found : 0;
  return has_exponent(x) ? with_sign_of(fraction, x) : x;
}

template <typename T> int ilogb(T x) {
  int exponent = 0;
  frexp(x, &exponent);
  // FP_ILOGB0 and FP_ILOGBNAN are both the least int.
  using Limits = std::numeric_limits<int>;
  if (has_exponent(x)) return exponent - 1;
  return magnitude(x) == infinity<T> ? Limits::max() : Limits::min();
}

template <typename T> T logb(T x) {
  if (has_exponent(x)) return static_cast<T>(ilogb(x));
  return x == 0 ? -infinity<T> : magnitude(x);
}

/// The first of the two products is exact, so a denormal result is rounded once.
template <typename T, typename Integer> T ldexp(T x, Integer n) {
  const auto within = [](auto value, decltype(value) limit) {
    return static_cast<int>(at_most(at_least(value, -limit), limit));
  };
  int exponent = 0;
  const T fraction = frexp(x, &exponent);
  const int total = within(exponent + within(n, 4 * bias<T>), 2 * (bias<T> - 2));
  return fraction * power_of_two<T>(total / 2) * power_of_two<T>(total - total / 2);
}

template <typename T> T lgamma_r(T x, int* sign) {
  const T below = __builtin_elementwise_floor(x);
  const bool odd_interval = x != below && __builtin_elementwise_floor(below / 2) != below / 2;
  *sign = is_negative(x) && (x == 0 || (x < 0 && odd_interval)) ? -1 : 1;
  return lgamma(x);
}

template <typename T> long to_long(T whole) {
  return magnitude(whole) < T(0x1p63) ? static_cast<long>(whole) : std::numeric_limits<long>::min();
}
template <typename T> long lrint(T x) { return to_long(__builtin_elementwise_roundeven(x)); }
template <typename T> long lround(T x) { return to_long(__builtin_elementwise_round(x)); }

template <typename T> T modf(T x, T* whole) {
  *whole = __builtin_elementwise_trunc(x);
  return with_sign_of(x == *whole ? 0 : x - *whole, x);
}

template <typename T> T nextafter(T x, T y) {
  if (__builtin_isunordered(x, y)) return x + y;
  if (x == y) return y;
  if (x == 0) return with_sign_of(from_bits<T>(1), y);
  return from_bits<T>((x < y) == (x > 0) ? to_bits(x) + 1 : to_bits(x) - 1);
}

template <typename T> T remquo(T x, T y, int* quotient) {
  const T result = remainder(x, y);
  *quotient = quotient_bits(x, y, result, fmod(magnitude(x), 128 * magnitude(y)));
  return result;
}

template <typename T> void sincos(T x, T* sine, T* cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPORT(T, f)                                                                               \
  T cliffless_derived_fdim##f(T x, T y) { return fdim(x, y); }                                     \
  T cliffless_derived_frexp##f(T x, int* exponent) { return frexp(x, exponent); }                  \
  int cliffless_derived_ilogb##f(T x) { return ilogb(x); }                                         \
  T cliffless_derived_ldexp##f(T x, int n) { return ldexp(x, n); }                                 \
  T cliffless_derived_lgamma##f##_r(T x, int* sign) { return lgamma_r(x, sign); }                  \
  long cliffless_derived_llrint##f(T x) { return lrint(x); }                                       \
  long cliffless_derived_llround##f(T x) { return lround(x); }                                     \
  T cliffless_derived_logb##f(T x) { return logb(x); }                                             \
  long cliffless_derived_lrint##f(T x) { return lrint(x); }                                        \
  long cliffless_derived_lround##f(T x) { return lround(x); }                                      \
  T cliffless_derived_modf##f(T x, T* whole) { return modf(x, whole); }                            \
  T cliffless_derived_nextafter##f(T x, T y) { return nextafter(x, y); }                           \
  T cliffless_derived_remquo##f(T x, T y, int* quotient) { return remquo(x, y, quotient); }        \
  T cliffless_derived_scalbln##f(T x, long n) { return ldexp(x, n); }                              \
  T cliffless_derived_scalbn##f(T x, int n) { return ldexp(x, n); }                                \
  void cliffless_derived_sincos##f(T x, T* sine, T* cosine) { sincos(x, sine, cosine); }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
EXPORT(float, f)
EXPORT(double, )
}

} // namespace cliffless
