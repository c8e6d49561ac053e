// The hot math functions for CPUs with FMA, as straight-line code that widens lane by lane.
//
// fit.py prints the coefficients, and tests/compiler/math measures the errors.
#include "compiler/builtins/library/floating_point.hpp"

#include <cstddef>
#include <numbers>

extern "C" float __cliffless_math_finish_sinf(float x, float estimate) noexcept;
extern "C" float __cliffless_math_finish_cosf(float x, float estimate) noexcept;

namespace cliffless {
namespace {

using namespace std::numbers;

template <typename T> T fma(T a, std::type_identity_t<T> b, std::type_identity_t<T> c) {
  return __builtin_elementwise_fma(a, b, c);
}

/// c[0] + c[1] x + ... A long one goes by pairs of terms, which halves its latency.
template <typename T, std::size_t terms> T polynomial(T x, const T (&c)[terms]) {
  constexpr std::size_t group = terms < 5 ? 1 : 2, last = (terms - 1) / group * group;
  const auto part = [&](std::size_t i) {
    return group == 2 && i + 1 < terms ? fma(c[i + 1], x, c[i]) : c[i];
  };
  T sum = part(last);
#pragma unroll
  for (std::size_t i = last; i > 0; i -= group)
    sum = fma(sum, group == 2 ? x * x : x, part(i - group));
  return sum;
}

/// The integer nearest to a product, as a number and as bits. The sum with a large constant is
/// rounded to an integer, and holds it in its low bits.
template <typename T> struct Nearest {
  Nearest(T x, T factor, int offset = 0) {
    const T shift = T(1.5) * power_of_two<T>(fraction_bits<T>) + offset;
    const T sum = fma(x, factor, shift);
    value = sum - shift;
    low_bits = to_bits(sum);
  }

  T value;
  Bits<T> low_bits; ///< Of value + offset.
};

/// For |t| <= 1. This form keeps the sign of a zero.
float small_atan(float t) {
  const float s = t * t;
  return t * fma(s,
                 polynomial(s, {-0.333323926F, 0.199742138F, -0.140413284F, 0.0996847674F,
                                -0.0602031872F, 0.0247341078F, -0.00482254755F}),
                 1);
}

float atan(float x) {
  // Comparisons with zero, unlike sign bits, fold away when x comes from a square root.
  const float limit = x < 0 ? -pi_v<float> / 2 : pi_v<float> / 2;
  const bool far = magnitude(x) > 1;
  const float angle = small_atan(far ? 1 / x : x);
  return far ? limit - angle : angle;
}

float atan2(float y, float x) {
  const float across = magnitude(x), up = magnitude(y);
  const bool steep = up > across;
  const float ratio = (steep ? across : up) / (steep ? up : across);
  // Two zeros or two infinities have no ratio.
  const float diagonal = across == 0 ? 0.0F : 1.0F;
  const float angle = small_atan(across == up ? diagonal : ratio);
  const float acute = steep ? pi_v<float> / 2 - angle : angle;
  return with_sign_of(__builtin_signbit(x) ? pi_v<float> - acute : acute, y);
}

/// x - n ln 2, with a constant of twice the precision.
float minus_ln2s(float x, float n) { return fma(n, 1.9046543e-9F, fma(n, -ln2_v<float>, x)); }
double minus_ln2s(double x, double n) { return fma(n, -2.3190468138462996e-17, fma(n, -ln2, x)); }

/// (e^r - 1 - r) / r^2, for |r| <= ln 2 / 2.
float exp_tail(float r) {
  return polynomial(r, {0.49999994F, 0.166665211F, 0.041668389F, 0.0083687352F, 0.00138145615F});
}
double exp_tail(double r) {
  return polynomial(r, {0.5000000000000011, 0.16666666666666413, 0.04166666666652988,
                        0.008333333333494798, 0.0013888888943715488, 0.00019841269506045873,
                        2.4801493000715516e-05, 2.7557586666295874e-06, 2.763028646324524e-07,
                        2.5000028911377065e-08});
}

/// (1 + x) 2^n, where n has an offset of twice the bias. Two factors reach the denormals and
/// infinity.
template <typename T> T scale_1p(T x, const Nearest<T>& n) {
  const Bits<T> half = n.low_bits >> 1;
  const T first = from_bits<T>(half << fraction_bits<T>);
  return fma(x, first, first) * from_bits<T>((n.low_bits - half) << fraction_bits<T>);
}

template <typename T> T clamp(T x, T limit) { return at_most(at_least(x, -limit), limit); }

template <typename T> T exp(T x) {
  x = clamp(x, T(1.25) * bias<T>);
  const Nearest n(x, log2e_v<T>, 2 * bias<T>);
  const T r = minus_ln2s(x, n.value);
  return scale_1p(fma(r * r, exp_tail(r), r), n);
}

float exp2(float x) {
  x = clamp(x, 240.0F);
  const Nearest n(x, 1.0F, 2 * bias<float>);
  const float r = x - n.value;
  const float tail = polynomial(r, {0.693147182F, 0.240226477F, 0.0555033237F, 0.00961843692F,
                                    0.00133988739F, 0.00015353362F});
  return scale_1p(r * tail, n);
}

/// e^x - 1, for |x| < 80.
float moderate_expm1(float x) {
  const Nearest n(x, log2e_v<float>, bias<float>);
  const float r = minus_ln2s(x, n.value);
  const float power = from_bits<float>(n.low_bits << fraction_bits<float>);
  return fma(power, fma(r * r, exp_tail(r), r), power - 1);
}

float tanh(float x) {
  const float grown = moderate_expm1(2 * at_most(magnitude(x), 10.0F));
  return with_sign_of(grown / (grown + 2), x);
}

/// log(1 - erf a) / a is nearly a straight line.
float erf(float x) {
  const float a = at_most(magnitude(x), 4.0F);
  const float slope = polynomial(a, {-1.12837934F, -0.636604011F, -0.10294605F, 0.0198132917F,
                                     -0.00103707961F, -0.000561826688F, 0.000108523622F});
  return with_sign_of(moderate_expm1(a * slope), x);
}

/// log(1 + f), for 1 + f between the square roots of 1/2 and 2.
float small_log1p(float f) {
  return fma(f * f,
             polynomial(f, {-0.499999911F, 0.333339512F, -0.250017643F, 0.199620247F, -0.165702641F,
                            0.149182603F, -0.143096149F, 0.0873672143F}),
             f);
}
double small_log1p(double f) {
  // 2 atanh t is 2 t + 2 t s P(s), and 2 t is f - f t, which hides most of the division's error.
  const double t = f / (2 + f), s = t * t;
  const double tail = polynomial(s, {0.3333333333333367, 0.19999999999708024, 0.14285714371047448,
                                     0.11111099300971237, 0.09091781449387941, 0.07657042686431438,
                                     0.07397808924892993});
  return fma(t, fma(s + s, tail, -f), f);
}

/// A normal number above zero as 2^(e + shift) m, with m near 1.
template <typename T> struct Mantissa {
  Mantissa(T x, T shift) {
    constexpr T large = power_of_two<T>(fraction_bits<T>);
    constexpr Bits<T> least = to_bits(sqrt2_v<T> / 2);
    const Bits<T> bits = to_bits(x) + (to_bits(T(1)) - least);
    // Nearest in reverse: AVX2 cannot convert 64-bit integers.
    e = from_bits<T>(bits >> fraction_bits<T> | to_bits(large)) - (large + bias<T> + shift);
    m = from_bits<T>((bits & fraction_mask<T>)+least);
  }

  T e, m;
};

/// The result is combine(e, log m) for x = 2^e m, special values apart.
template <typename T> T logarithm(T x, auto combine) {
  constexpr T large = power_of_two<T>(fraction_bits<T>);
  const bool denormal = x < smallest_normal<T>;
  const auto [e, m] = Mantissa(x * (denormal ? large : 1), denormal ? T(fraction_bits<T>) : T(0));
  const T result = combine(e, small_log1p(m - 1));

  const T if_positive = x < infinity<T> ? result : x;
  const T otherwise = x == 0 ? -infinity<T> : std::numeric_limits<T>::quiet_NaN();
  return x > 0 ? if_positive : otherwise;
}

template <typename T> T log(T x) {
  return logarithm(x, [](T e, T log_m) { return fma(e, ln2_v<T>, log_m); });
}

float log2(float x) {
  return logarithm(x, [](float e, float log_m) { return fma(log_m, log2e_v<float>, e); });
}

/// For a finite x above zero. Doubles carry enough bits that a power which a float can hold comes
/// out exactly, and need no care for denormals.
float positive_pow(double x, double y) {
  const auto [e, m] = Mantissa(x, 0.0);
  const double t = (m - 1) / (m + 1);
  const double log_m =
      t * polynomial(t * t, {2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13});
  const double exponent = clamp(y * fma(log_m, log2e, e), 200.0);
  const Nearest n(exponent, 1.0, bias<double>);
  const double power =
      polynomial((exponent - n.value) * ln2, {1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120,
                                              1.0 / 720, 1.0 / 5040, 1.0 / 40320});
  return static_cast<float>(power * from_bits<double>(n.low_bits << fraction_bits<double>));
}

float pow(float x, float y) {
  const float base = magnitude(x);
  // Zero, infinity and NaN stay as they are, or are inverted.
  const float extreme = y < 0 ? 1 / base : base;
  const bool is_ordinary = (base > 0) & (base < infinity<float>);
  const float ordinary_power = positive_pow(base, y);
  const float power = is_ordinary | __builtin_isunordered(y, y) ? ordinary_power : extreme;
  const bool is_whole = __builtin_truncf(y) == y;
  const bool is_odd = is_whole & (2 * __builtin_truncf(y / 2) != y);
  const bool is_complex = !is_whole & (x < 0) & (base < infinity<float>);
  const bool is_one = (y == 0) | (x == 1) | ((base == 1) & (magnitude(y) == infinity<float>));
  const float real = is_odd ? with_sign_of(power, x) : power;
  const float ordinary = is_complex ? std::numeric_limits<float>::quiet_NaN() : real;
  return is_one ? 1 : ordinary;
}

/// sin(x + quarters pi/2), for |x| <= inline_angle_limit. The sine and the cosine of one angle
/// share all but the last lines.
float moderate_sin(float x, unsigned quarters) {
  const Nearest n(x, 2 * inv_pi_v<float>);
  // All three parts of pi/2 are positive, which keeps the sign of a zero.
  float r = fma(n.value, -0x1.921fb4p0F, x);
  r = fma(n.value, -0x1.4442dp-24F, r);
  r = fma(n.value, -0x1.846988p-48F, r);
  const float s = r * r;
  const float sine =
      r * fma(s, polynomial(s, {-0.166666493F, 0.00833186973F, -0.000194772729F}), 1);
  const float cosine =
      fma(s, polynomial(s, {-0.5F, 0.0416666009F, -0.00138861255F, 2.43341347e-05F}), 1);

  const unsigned quadrant = n.low_bits + quarters;
  const float result = (quadrant & 1) != 0 ? cosine : sine;
  return from_bits<float>(to_bits(result) ^ (quadrant & 2) << 30);
}

} // namespace

extern "C" {
float cliffless_inline_atanf(float x) { return atan(x); }
float cliffless_inline_atan2f(float y, float x) { return atan2(y, x); }
float cliffless_inline_cosf(float x) { return __cliffless_math_finish_cosf(x, moderate_sin(x, 1)); }
float cliffless_inline_erff(float x) { return erf(x); }
float cliffless_inline_expf(float x) { return exp(x); }
float cliffless_inline_exp2f(float x) { return exp2(x); }
float cliffless_inline_logf(float x) { return log(x); }
float cliffless_inline_log2f(float x) { return log2(x); }
float cliffless_inline_powf(float x, float y) { return pow(x, y); }
float cliffless_inline_sinf(float x) { return __cliffless_math_finish_sinf(x, moderate_sin(x, 0)); }
float cliffless_inline_tanhf(float x) { return tanh(x); }
double cliffless_inline_exp(double x) { return exp(x); }
double cliffless_inline_log(double x) { return log(x); }
}

} // namespace cliffless
