// Every floating-point built-in, on the default device and on the host, against long double.
#include "../compiler/math/accuracy.hpp"
#include "math_runner.hpp"

namespace {

using Exact = long double;
const Exact pi = std::acos(-1.0L);

/// Unlike sin(pi * x), this has its zeros in the right places.
Exact exact_sinpi(Exact x) {
  const Exact turn = std::remainder(x, 2.0L);
  const Exact folded = std::fabs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn;
  return folded == 0 ? std::copysign(0.0L, x) : std::sin(pi * folded);
}

Exact exact_cospi(Exact x) { return exact_sinpi(0.5L - std::fabs(std::remainder(x, 2.0L))); }

Exact exact_powr(Exact x, Exact y) { return std::exp(y * std::log(x)); }

Exact exact_rootn(Exact x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
  const Exact root = std::pow(std::fabs(x), 1.0L / n);
  return n % 2 == 0 ? root : std::copysign(root, x);
}

/// An integer operand, made of a floating-point one.
template <typename T> int whole(T y) { return y > -1e9F && y < 1e9F ? static_cast<int>(y) : 3; }

// Each row is a call, its bound in ULP, and its exact value. Adding zero hides the sign of a zero
// where that is unspecified.
#define AS_IN_STD(ROW, call, bound) ROW(sycl::call, bound, std::call)
#define FULL_PRECISION(ROW)                                                                        \
  AS_IN_STD(ROW, acos(x), 4)                                                                       \
  AS_IN_STD(ROW, acosh(x), 4)                                                                      \
  AS_IN_STD(ROW, asin(x), 4)                                                                       \
  AS_IN_STD(ROW, asinh(x), 4)                                                                      \
  AS_IN_STD(ROW, atan(x), 5)                                                                       \
  AS_IN_STD(ROW, atan2(x, y), 6)                                                                   \
  AS_IN_STD(ROW, atanh(x), 5)                                                                      \
  AS_IN_STD(ROW, cbrt(x), 2)                                                                       \
  AS_IN_STD(ROW, ceil(x), 0)                                                                       \
  AS_IN_STD(ROW, copysign(x, y), 0)                                                                \
  AS_IN_STD(ROW, cos(x), 4)                                                                        \
  AS_IN_STD(ROW, cosh(x), 4)                                                                       \
  AS_IN_STD(ROW, erf(x), 16)                                                                       \
  AS_IN_STD(ROW, erfc(x), 16)                                                                      \
  AS_IN_STD(ROW, exp(x), 3)                                                                        \
  AS_IN_STD(ROW, exp2(x), 3)                                                                       \
  AS_IN_STD(ROW, expm1(x), 3)                                                                      \
  AS_IN_STD(ROW, fabs(x), 0)                                                                       \
  AS_IN_STD(ROW, fdim(x, y), 0.501)                                                                \
  AS_IN_STD(ROW, floor(x), 0)                                                                      \
  AS_IN_STD(ROW, fma(x, y, x), 0.501)                                                              \
  AS_IN_STD(ROW, fmax(x, y) + 0, 0)                                                                \
  AS_IN_STD(ROW, fmin(x, y) + 0, 0)                                                                \
  AS_IN_STD(ROW, fmod(x, y), 0)                                                                    \
  AS_IN_STD(ROW, hypot(x, y), 4)                                                                   \
  AS_IN_STD(ROW, ldexp(x, n), 0.5)                                                                 \
  AS_IN_STD(ROW, lgamma(magnitude), 16)                                                            \
  AS_IN_STD(ROW, log(x), 3)                                                                        \
  AS_IN_STD(ROW, log10(x), 3)                                                                      \
  AS_IN_STD(ROW, log1p(x), 2)                                                                      \
  AS_IN_STD(ROW, log2(x), 3)                                                                       \
  AS_IN_STD(ROW, logb(x), 0)                                                                       \
  AS_IN_STD(ROW, pow(x, y), 16)                                                                    \
  AS_IN_STD(ROW, remainder(x, y), 0)                                                               \
  AS_IN_STD(ROW, rint(x), 0)                                                                       \
  AS_IN_STD(ROW, round(x), 0)                                                                      \
  AS_IN_STD(ROW, sin(x), 4)                                                                        \
  AS_IN_STD(ROW, sinh(x), 4)                                                                       \
  AS_IN_STD(ROW, sqrt(x), 0.501)                                                                   \
  AS_IN_STD(ROW, tan(x), 5)                                                                        \
  AS_IN_STD(ROW, tanh(x), 5)                                                                       \
  AS_IN_STD(ROW, tgamma(x), 16)                                                                    \
  AS_IN_STD(ROW, trunc(x), 0)                                                                      \
  ROW(sycl::acospi(x), 5, std::acos(x) / pi)                                                       \
  ROW(sycl::asinpi(x), 5, std::asin(x) / pi)                                                       \
  ROW(sycl::atanpi(x), 5, std::atan(x) / pi)                                                       \
  ROW(sycl::atan2pi(x, y), 6, std::atan2(x, y) / pi)                                               \
  ROW(sycl::cospi(x), 4, exact_cospi(x))                                                           \
  ROW(sycl::sinpi(x), 4, exact_sinpi(x))                                                           \
  ROW(sycl::tanpi(x), 6, exact_sinpi(x) / exact_cospi(x))                                          \
  ROW(sycl::exp10(x), 3, std::pow(10.0L, x))                                                       \
  ROW(sycl::rsqrt(x), 2, 1 / std::sqrt(x))                                                         \
  ROW(sycl::pow(x, T(2)), 0.501, x* x)                                                             \
  ROW(sycl::powr(x, y), 16, exact_powr(x, y))                                                      \
  ROW(sycl::pown(x, n), 16, std::pow(x, Exact(n)))                                                 \
  ROW(sycl::rootn(x, n), 16, exact_rootn(x, n))                                                    \
  ROW(sycl::degrees(x), 2, x * (180 / pi))                                                         \
  ROW(sycl::radians(x), 2, x*(pi / 180))                                                           \
  ROW(sycl::nextafter(x, y), 0, std::nextafter(T(x), T(y)))                                        \
  ROW(T(sycl::ilogb(x)), 0, T(std::ilogb(x)))                                                      \
  ROW(sycl::frexp(x, &i), 0, std::frexp(x, &i))                                                    \
  ROW((sycl::frexp(x, &i), T(i)), 0, (std::frexp(x, &i), i))                                       \
  ROW(sycl::modf(x, &t), 0, std::modf(x, &t))                                                      \
  ROW((sycl::modf(x, &t), t), 0, std::trunc(x))                                                    \
  ROW(sycl::remquo(x, y, &i), 0, std::remainder(x, y))                                             \
  ROW((sycl::remquo(x, y, &i), T(i % 8)), 0, (i = 0, std::remquo(x, y, &i), i % 8))                \
  ROW(sycl::sincos(x, &t), 4, std::sin(x))                                                         \
  ROW((sycl::sincos(x, &t), t), 4, std::cos(x))                                                    \
  ROW((sycl::lgamma_r(x, &i), T(std::isfinite(x) ? i : 1)), 0,                                     \
      (lgammal_r(x, &i), std::isfinite(x) ? i : 1))                                                \
  ROW(T(std::lround(T(n) / 4)), 0, T(std::lround(Exact(T(n)) / 4)))                                \
  ROW(T(std::lrint(T(n) / 4)), 0, T(std::lrint(Exact(T(n)) / 4)))                                  \
  ROW(std::scalbln(x, 1000000L * n), 0.5, std::scalbln(x, 1000000L * n))                           \
  ROW(std::exp(x), 3, std::exp(x))

// For arguments between 1.2 and 1.5, where absolute and relative errors are alike.
#define APPROXIMATE_IN(ROW, space)                                                                 \
  ROW(sycl::space::cos(x), 8192, std::cos(x))                                                      \
  ROW(sycl::space::divide(x, y), 8192, x / y)                                                      \
  ROW(sycl::space::exp(x), 8192, std::exp(x))                                                      \
  ROW(sycl::space::exp10(x), 8192, std::pow(10.0L, x))                                             \
  ROW(sycl::space::exp2(x), 8192, std::exp2(x))                                                    \
  ROW(sycl::space::log(x), 8192, std::log(x))                                                      \
  ROW(sycl::space::log10(x), 8192, std::log10(x))                                                  \
  ROW(sycl::space::log2(x), 8192, std::log2(x))                                                    \
  ROW(sycl::space::powr(x, y), 8192, std::pow(x, y))                                               \
  ROW(sycl::space::recip(x), 8192, 1 / x)                                                          \
  ROW(sycl::space::rsqrt(x), 8192, 1 / std::sqrt(x))                                               \
  ROW(sycl::space::sin(x), 8192, std::sin(x))                                                      \
  ROW(sycl::space::sqrt(x), 8192, std::sqrt(x))                                                    \
  ROW(sycl::space::tan(x), 8192, std::tan(x))
#define APPROXIMATE(ROW) APPROXIMATE_IN(ROW, native) APPROXIMATE_IN(ROW, half_precision)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMPUTE(call, bound, exact) *out++ = call;
#define EXPECTED(call, bound, exact) rows.push_back({#call, bound, static_cast<Exact>(exact)});
// NOLINTEND(bugprone-macro-parentheses)

struct Row {
  const char* call;
  Exact bound, exact;
};

template <typename T> struct FullPrecision {
  static void compute(T x, T y, T* out) {
    const int n = whole(y);
    const T magnitude = std::fabs(x);
    int i = 0;
    T t = 0;
    FULL_PRECISION(COMPUTE)
  }

  static std::vector<Row> expected(Exact x, Exact y) {
    const int n = whole(y);
    const Exact magnitude = std::fabs(x);
    int i = 0;
    Exact t = 0;
    std::vector<Row> rows;
    FULL_PRECISION(EXPECTED)
    return rows;
  }
};

struct Approximate {
  static void compute(float x, float y, float* out) { APPROXIMATE(COMPUTE) }

  static std::vector<Row> expected(Exact x, Exact y) {
    std::vector<Row> rows;
    APPROXIMATE(EXPECTED)
    return rows;
  }
};

template <typename Functions, typename T> void check(const accuracy::Arguments<T>& arguments) {
  const std::vector<Row> rows = Functions::expected(1, 1);
  const auto results = math_runner::run<T>(arguments.x, arguments.y, rows.size(),
                                           [](T x, T y, T* out) { Functions::compute(x, y, out); });
  std::vector<accuracy::Worst> on_device(rows.size()), on_host(rows.size());
  for (std::size_t i = 0; i < arguments.x.size(); ++i) {
    const T x = arguments.x[i], y = arguments.y[i];
    const std::vector<Row> expected = Functions::expected(x, y);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      on_device[row].add(x, y, results.device[i * rows.size() + row], expected[row].exact);
      // Adding zero forgives glibc's remainder the sign of a zero.
      on_host[row].add(x, y, results.host[i * rows.size() + row] + 0, expected[row].exact + 0);
    }
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto& [call, bound, exact] = rows[row];
    EXPECT_LE(on_device[row].error, bound) << call << " at " << on_device[row].where;
    // The host's functions are the C library's, and SYCL does not bound their errors.
    EXPECT_LE(on_host[row].error, 2 * bound) << "host " << call << " at " << on_host[row].where;
  }
}

TEST(MathAccuracy, FloatFunctionsAreWithinTheirBounds) {
  check<FullPrecision<float>>(accuracy::arguments<float>(5003));
}

TEST(MathAccuracy, DoubleFunctionsAreWithinTheirBounds) {
  check<FullPrecision<double>>(accuracy::arguments<double>(5003));
}

TEST(MathAccuracy, NativeAndHalfPrecisionFunctionsHaveTenBits) {
  accuracy::Arguments<float> arguments;
  for (int i = 0; i < 300; ++i) {
    arguments.x.push_back(1.2F + static_cast<float>(i) / 1000);
    arguments.y.push_back(1.5F - static_cast<float>(i) / 1000);
  }
  check<Approximate>(arguments);
}

} // namespace
