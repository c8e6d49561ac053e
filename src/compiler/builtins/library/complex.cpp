// What std::complex calls: the compiler's helpers for products and quotients, and the functions of
// <complex.h>. They are the same for every target. The inverse functions are Kahan's, from "Branch
// cuts for complex elementary functions". Infinities and NaNs give what Annex G of C asks for.
#include "compiler/builtins/library/floating_point.hpp"

namespace cliffless {

// The symbols of libm, as overloads.
#define LIBM(name, ...)                                                                            \
  float name(float __VA_OPT__(, float)) noexcept asm(#name "f");                                   \
  double name(double __VA_OPT__(, double)) noexcept asm(#name);
LIBM(asinh)
LIBM(atan2, binary)
LIBM(cos)
LIBM(cosh)
LIBM(exp)
LIBM(hypot, binary)
LIBM(log)
LIBM(log1p)
LIBM(sin)
LIBM(sinh)
LIBM(sqrt)
LIBM(tan)
#undef LIBM

template <typename T> struct Complex {
  T re, im;
};

namespace {

template <typename T> constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
template <typename T> constexpr T half_pi = T(1.57079632679489661923);
template <typename T> constexpr T ln_2 = T(0.69314718055994530942);

template <typename T> bool is_nan(T x) { return __builtin_isnan(x); }
template <typename T> bool is_infinite(T x) { return magnitude(x) == infinity<T>; }
template <typename T> bool is_finite(T x) { return magnitude(x) < infinity<T>; }
template <typename T> bool is_infinite(Complex<T> z) {
  return is_infinite(z.re) || is_infinite(z.im);
}
template <typename T> bool is_finite(Complex<T> z) { return is_finite(z.re) && is_finite(z.im); }
/// Whether 1 is nothing beside it.
template <typename T> bool is_huge(Complex<T> z) {
  constexpr T limit = power_of_two<T>(fraction_bits<T> + 2);
  return magnitude(z.re) > limit || magnitude(z.im) > limit;
}

template <typename T> Complex<T> times_i(Complex<T> z) { return {-z.im, z.re}; }
template <typename T> Complex<T> over_i(Complex<T> z) { return {z.im, -z.re}; }
template <typename T> Complex<T> scaled(Complex<T> z, T by) { return {z.re * by, z.im * by}; }
template <typename T> Complex<T> conjugate(Complex<T> z) { return {z.re, -z.im}; }
template <typename T> Complex<T> plain_product(Complex<T> z, Complex<T> w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

/// A finite number that points the same way, with zeros for NaNs.
template <typename T> Complex<T> direction(Complex<T> z) {
  const auto part = [&](T x) {
    if (is_infinite(z)) return with_sign_of(T(magnitude(x) == infinity<T>), x);
    return is_nan(x) ? with_sign_of(T(0), x) : x;
  };
  return {part(z.re), part(z.im)};
}

/// The compiler multiplies inline, and asks only if that gave two NaNs.
template <typename T> Complex<T> product(Complex<T> z, Complex<T> w) {
  if (!is_infinite(z) && !is_infinite(w)) return plain_product(z, w);
  return scaled(plain_product(direction(z), direction(w)), infinity<T>);
}

/// Smith's method, which never squares the divisor.
template <typename T> Complex<T> quotient(Complex<T> z, Complex<T> w) {
  const bool is_steep = magnitude(w.re) < magnitude(w.im);
  const Complex<T> top = is_steep ? over_i(z) : z, bottom = is_steep ? over_i(w) : w;
  const T slope = bottom.im / bottom.re, length = bottom.re + bottom.im * slope;
  const Complex<T> result = {(top.re + top.im * slope) / length,
                             (top.im - top.re * slope) / length};
  if (!is_nan(result.re) || !is_nan(result.im)) return result;

  if (w.re == 0 && w.im == 0) return scaled(z, with_sign_of(infinity<T>, w.re));
  const Complex<T> way = plain_product(direction(z), conjugate(direction(w)));
  if (is_infinite(z) && is_finite(w)) return scaled(way, infinity<T>);
  return is_finite(z) && is_infinite(w) ? scaled(way, T(0)) : result;
}

template <typename T> T cabs(Complex<T> z) { return hypot(z.re, z.im); }
template <typename T> T carg(Complex<T> z) { return atan2(z.im, z.re); }

template <typename T> Complex<T> cproj(Complex<T> z) {
  return is_infinite(z) ? Complex<T>{infinity<T>, with_sign_of(T(0), z.im)} : z;
}

template <typename T> Complex<T> csqrt(Complex<T> z) {
  if (z.re == 0 && z.im == 0) return {0, z.im};
  if (magnitude(z.im) == infinity<T>) return {infinity<T>, z.im};
  // Large parts are quartered, so that their sum cannot overflow.
  const T scale = magnitude(z.re) > 1 || magnitude(z.im) > 1 ? T(0.5) : T(2);
  const Complex<T> safe = scaled(z, scale * scale);
  const T larger = sqrt((magnitude(safe.re) + cabs(safe)) / 2) / scale;
  const T smaller = magnitude(z.im) / (2 * larger);
  return {z.re < 0 ? smaller : larger, with_sign_of(z.re < 0 ? larger : smaller, z.im)};
}

template <typename T> Complex<T> cexp(Complex<T> z) {
  // The parts may fit where the length does not.
  const bool is_halved = z.re > bias<T> * ln_2<T>;
  const T length = exp(is_halved ? z.re / 2 : z.re), rest = is_halved ? length : 1;
  if (is_infinite(z.re) && !is_finite(z.im)) return {length, z.re < 0 ? 0 : not_a_number<T>};
  return {length * cos(z.im) * rest, z.im == 0 ? z.im : length * sin(z.im) * rest};
}

/// Also where the length itself would overflow.
template <typename T> T log_of_length(Complex<T> z) {
  const bool is_halved = is_huge(z);
  return log(cabs(scaled(z, is_halved ? T(0.5) : T(1)))) + (is_halved ? ln_2<T> : 0);
}

template <typename T> Complex<T> clog(Complex<T> z) { return {log_of_length(z), carg(z)}; }

template <typename T> Complex<T> cpow(Complex<T> z, Complex<T> w) {
  if (z.re == 0 && z.im == 0 && w.re > 0) return {0, 0};
  const Complex<T> logarithm = clog(z), exponent = plain_product(w, logarithm);
  return cexp(is_nan(exponent.re) && is_nan(exponent.im) ? product(w, logarithm) : exponent);
}

template <typename T> Complex<T> csinh(Complex<T> z) {
  if (!is_finite(z.im) && (z.re == 0 || is_infinite(z.re))) return {z.re, not_a_number<T>};
  return {sinh(z.re) * cos(z.im), z.im == 0 ? z.im : cosh(z.re) * sin(z.im)};
}

template <typename T> Complex<T> ccosh(Complex<T> z) {
  if (!is_finite(z.im) && z.re == 0) return {not_a_number<T>, 0};
  if (!is_finite(z.im) && is_infinite(z.re)) return {infinity<T>, not_a_number<T>};
  return {cosh(z.re) * cos(z.im),
          z.im == 0 ? z.im * with_sign_of(T(1), z.re) : sinh(z.re) * sin(z.im)};
}

template <typename T> Complex<T> ctanh(Complex<T> z) {
  if (!is_finite(z.im)) {
    if (is_infinite(z.re)) return {with_sign_of(T(1), z.re), 0};
    return {z.re == 0 ? z.re : not_a_number<T>, not_a_number<T>};
  }
  // From here on the real part rounds to 1, and further out the squares would overflow.
  constexpr T saturated = fraction_bits<T> / T(2);
  if (magnitude(z.re) > saturated)
    return {with_sign_of(T(1), z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * magnitude(z.re))};
  const T t = tan(z.im), s = sinh(z.re), secant_squared = 1 + t * t;
  const T divisor = 1 + secant_squared * s * s;
  return {secant_squared * sqrt(1 + s * s) * s / divisor, z.im == 0 ? z.im : t / divisor};
}

template <typename T> Complex<T> casin(Complex<T> z) {
  if (is_huge(z))
    return {atan2(z.re, magnitude(z.im)), with_sign_of(log_of_length(z) + ln_2<T>, z.im)};
  if (z.re == 0 && is_nan(z.im)) return z;
  const Complex<T> below = csqrt<T>({1 - z.re, -z.im}), above = csqrt<T>({1 + z.re, z.im});
  return {atan2(z.re, plain_product(below, above).re),
          asinh(plain_product(conjugate(below), above).im)};
}

template <typename T> Complex<T> cacos(Complex<T> z) {
  if (is_huge(z))
    return {atan2(magnitude(z.im), z.re), with_sign_of(log_of_length(z) + ln_2<T>, -z.im)};
  if (z.re == 0 && is_nan(z.im)) return {half_pi<T>, z.im};
  const Complex<T> below = csqrt<T>({1 - z.re, -z.im}), above = csqrt<T>({1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh(plain_product(conjugate(above), below).im)};
}

template <typename T> Complex<T> cacosh(Complex<T> z) {
  const Complex<T> w = cacos(z);
  return {magnitude(w.im), with_sign_of(w.re, z.im)};
}

template <typename T> Complex<T> catanh(Complex<T> z) {
  const T x = magnitude(z.re), y = z.im;
  if (is_huge(z) || (x == 0 && is_nan(y))) {
    const T half_length = cabs(scaled(z, T(0.5)));
    const T re = x == 0 || is_infinite(z) ? 0 : x / half_length / half_length / 4;
    return {with_sign_of(re, z.re), is_nan(y) || is_nan(re) ? x + y : with_sign_of(half_pi<T>, y)};
  }
  return {with_sign_of(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, z.re),
          atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <typename T> Complex<T> csin(Complex<T> z) { return over_i(csinh(times_i(z))); }
template <typename T> Complex<T> ccos(Complex<T> z) { return ccosh(times_i(z)); }
template <typename T> Complex<T> ctan(Complex<T> z) { return over_i(ctanh(times_i(z))); }
template <typename T> Complex<T> casinh(Complex<T> z) { return over_i(casin(times_i(z))); }
template <typename T> Complex<T> catan(Complex<T> z) { return over_i(catanh(times_i(z))); }

} // namespace

// A Complex is passed and returned as C passes its own complex numbers.
#define UNARY(Result, name, T, suffix)                                                             \
  Result name##_symbol(Complex<T>) asm(#name suffix);                                              \
  Result name##_symbol(Complex<T> z) { return name(z); }
#define HELPER(name, symbol, T)                                                                    \
  Complex<T> name##_symbol(T, T, T, T) asm(symbol);                                                \
  Complex<T> name##_symbol(T a, T b, T c, T d) { return name<T>({a, b}, {c, d}); }
#define EXPORT(T, suffix, mode)                                                                    \
  HELPER(product, "__mul" mode "3", T)                                                             \
  HELPER(quotient, "__div" mode "3", T)                                                            \
  Complex<T> cpow_symbol(Complex<T>, Complex<T>) asm("cpow" suffix);                               \
  Complex<T> cpow_symbol(Complex<T> z, Complex<T> w) { return cpow(z, w); }                        \
  UNARY(T, cabs, T, suffix)                                                                        \
  UNARY(T, carg, T, suffix)                                                                        \
  UNARY(Complex<T>, cacos, T, suffix)                                                              \
  UNARY(Complex<T>, cacosh, T, suffix)                                                             \
  UNARY(Complex<T>, casin, T, suffix)                                                              \
  UNARY(Complex<T>, casinh, T, suffix)                                                             \
  UNARY(Complex<T>, catan, T, suffix)                                                              \
  UNARY(Complex<T>, catanh, T, suffix)                                                             \
  UNARY(Complex<T>, ccos, T, suffix)                                                               \
  UNARY(Complex<T>, ccosh, T, suffix)                                                              \
  UNARY(Complex<T>, cexp, T, suffix)                                                               \
  UNARY(Complex<T>, clog, T, suffix)                                                               \
  UNARY(Complex<T>, cproj, T, suffix)                                                              \
  UNARY(Complex<T>, csin, T, suffix)                                                               \
  UNARY(Complex<T>, csinh, T, suffix)                                                              \
  UNARY(Complex<T>, csqrt, T, suffix)                                                              \
  UNARY(Complex<T>, ctan, T, suffix)                                                               \
  UNARY(Complex<T>, ctanh, T, suffix)

// Programs reach these by their symbols.
// NOLINTBEGIN(misc-use-internal-linkage)
EXPORT(float, "f", "sc")
EXPORT(double, "", "dc")
// NOLINTEND(misc-use-internal-linkage)

} // namespace cliffless
