// Powers with small whole and half exponents, which are computed by products.
#include "../compiler/math/accuracy.hpp"
#include "math_runner.hpp"

namespace {

constexpr int most_halves = 34, exponents = 2 * most_halves + 1;

template <typename T> constexpr T exponent(int index) { return T(index - most_halves) / 2; }

/// Special values, and for each exponent bases whose powers lie near the ends of the range.
template <typename T> std::vector<T> bases() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> result = accuracy::arguments<T>(1500).x;
  for (int index = 0; index < exponents; ++index)
    for (const long double edge : {Limits::max(), Limits::min(), 1000 * Limits::denorm_min()})
      for (const long double factor : {0.1L, 0.999L, 1.001L, -7.0L})
        result.push_back(T(
            std::copysign(std::pow(edge * std::fabs(factor), 1.0L / exponent<T>(index)), factor)));
  return result;
}

template <typename T> bool is_same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <typename T> void check_literal_and_unknown_exponents() {
  const std::vector<T> x = bases<T>(), ones(x.size(), 1);
  const auto literal = math_runner::run<T>(x, ones, exponents, [](T base, T, T* out) {
#pragma unroll
    for (int index = 0; index < exponents; ++index)
      out[index] = sycl::pow(base, exponent<T>(index));
  });
  const auto unknown = math_runner::run<T>(x, ones, exponents, [](T base, T one, T* out) {
#pragma nounroll
    for (int index = 0; index < exponents; ++index)
      out[index] = sycl::pow(base, one * exponent<T>(index));
  });
  accuracy::Worst worst;
  for (std::size_t i = 0; i < literal.device.size(); ++i) {
    const T base = x[i / exponents], y = exponent<T>(i % exponents);
    worst.add(base, y, literal.device[i], std::pow(static_cast<long double>(base), y));
    ASSERT_TRUE(is_same(literal.device[i], unknown.device[i])) << base << " ^ " << y;
  }
  EXPECT_LE(worst.error, 16) << worst.where;
}

TEST(MathPowers, OfFloatsAreAccurateAndAlikeWhetherOrNotTheExponentIsKnown) {
  check_literal_and_unknown_exponents<float>();
}

TEST(MathPowers, OfDoublesAreAccurateAndAlikeWhetherOrNotTheExponentIsKnown) {
  check_literal_and_unknown_exponents<double>();
}

TEST(MathPowers, ACapturedExponentMayChangeBetweenLaunches) {
  const std::vector<float> x = bases<float>();
  for (const float y : {3.0F, -1.5F, 2.2F, 3.0F}) {
    const auto results = math_runner::run<float>(x, std::vector<float>(x.size(), y), 2,
                                                 [y](float base, float loaded, float* out) {
                                                   out[0] = sycl::pow(base, y);
                                                   out[1] = sycl::pow(base, loaded);
                                                 });
    for (std::size_t i = 0; i < x.size(); ++i)
      ASSERT_TRUE(is_same(results.device[2 * i], results.device[2 * i + 1])) << x[i] << " ^ " << y;
  }
}

TEST(MathPowers, ThatCanBeExactAre) {
  math_runner::expect_all([](int one, auto holds) {
    const double ten = 10.0 * one;
    holds(std::pow(ten, 15) == 1e15 && std::pow(ten, -6) == 1e-6 &&
          std::pow(ten, -15 * one) == 1e-15);
    holds(sycl::pow(9.0F * static_cast<float>(one), 2.5F) == 243 && sycl::pown(ten, -3) == 0.001);
  });
}

float fast_power(float x, float y) {
#pragma float_control(precise, off)
  return __builtin_powf(x, y);
}

TEST(MathPowers, WithFastMathKeepTheirSignsAndZeros) {
  const std::vector<float> x{2, -2, -2, -1.5F, 0, 0, 3, 0.25F, -1, 7};
  const std::vector<float> y{20, 21, -30, 17, 0.3F, 19, 1.75F, -2.2F, 1e9F, 0};
  const auto results = math_runner::run<float>(
      x, y, 1, [](float base, float exponent, float* out) { *out = fast_power(base, exponent); });
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double exact = std::pow(double{x[i]}, double{y[i]});
    EXPECT_NEAR(results.device[i], exact, std::abs(exact) * 1e-5) << x[i] << " ^ " << y[i];
  }
}

} // namespace
