// The built-ins with exact results, and the overloads of all of them.
#include "math_runner.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

namespace {

using math_runner::expect_all;

template <typename T, typename Holds> void check_integers(int unit, Holds holds) {
  using Limits = std::numeric_limits<T>;
  constexpr int width = 8 * sizeof(T);
  const auto of = [unit](auto value) { return static_cast<T>(unit == 1 ? value : 0); };
  const T zero = of(0), one = of(1), two = of(2), most = of(Limits::max()),
          least = of(Limits::min());
  static_assert(std::is_same_v<decltype(sycl::abs(one)), T>);
  static_assert(std::is_same_v<decltype(sycl::clz(one)), T>);

  holds(sycl::abs(most) == most && sycl::abs(of(-5)) == (Limits::is_signed ? 5 : of(-5)));
  holds(sycl::abs_diff(one, most) == most - 1 && sycl::abs_diff(most, one) == most - 1);
  holds(sycl::add_sat(most, two) == most && sycl::add_sat(one, two) == 3);
  holds(sycl::sub_sat(least, two) == least && sycl::sub_sat(two, one) == 1);
  holds(sycl::hadd(most, most) == most && sycl::hadd(one, two) == 1);
  holds(sycl::rhadd(most, most) == most && sycl::rhadd(one, two) == 2);
  holds(sycl::clz(zero) == width && sycl::clz(two) == width - 2 && sycl::clz(of(-1)) == 0);
  holds(sycl::ctz(zero) == width && sycl::ctz(of(12)) == 2);
  holds(sycl::popcount(of(-1)) == width && sycl::popcount(of(11)) == 3);
  holds(sycl::mul_hi(most, most) == (Limits::is_signed ? most / 2 : most - 1));
  holds(sycl::mad_hi(most, of(4), two) == (Limits::is_signed ? 3 : 5));
  holds(sycl::mad_sat(most, most, one) == most && sycl::mad_sat(two, two, one) == 5);
  holds(sycl::mad_sat(least, two, zero) == least);
  holds(sycl::rotate(of(-2), one) == of(-3) && sycl::rotate(two, of(width - 1)) == 1);
  holds(sycl::rotate(two, of(width + 1)) == 4);
  holds(sycl::min(most, least) == least && sycl::max(least, most) == most);
  holds(sycl::clamp(most, one, two) == 2 && sycl::clamp(least, one, two) == 1);
  holds(sycl::bitselect(of(12), of(10), of(6)) == 10 && sycl::select(one, two, unit == 1) == 2);
}

TEST(MathExact, IntegerFunctionsWorkAtTheEndsOfEachType) {
  expect_all([](int one, auto holds) {
    check_integers<std::int8_t>(one, holds);
    check_integers<std::uint8_t>(one, holds);
    check_integers<std::int16_t>(one, holds);
    check_integers<std::uint16_t>(one, holds);
    check_integers<int>(one, holds);
    check_integers<unsigned>(one, holds);
    check_integers<long long>(one, holds);
    check_integers<std::uint64_t>(one, holds);
    holds(sycl::mul24(-3 * one, 5) == -15 && sycl::mad24(3U * one, 5U, 1U) == 16);
    holds(sycl::upsample(static_cast<std::int8_t>(-one), std::uint8_t{2}) == -254);
    holds(sycl::upsample(3U * one, 4U) == 0x300000004);
  });
}

template <typename T, typename Holds> void check_reals(int unit, Holds holds) {
  using Limits = std::numeric_limits<T>;
  const auto of = [unit](float value) { return T(value * static_cast<float>(unit)); };
  const T zero = of(0), one = of(1), two = of(2), nan = of(NAN), infinity = of(INFINITY);
  const T tiny = sycl::nextafter(zero, one);
  static_assert(std::is_same_v<decltype(sycl::sqrt(one)), T>);
  static_assert(std::is_same_v<decltype(sycl::isnan(one)), bool>);

  holds(tiny == Limits::denorm_min() && sycl::nextafter(one, two) == one + Limits::epsilon());
  holds(sycl::min(two, one) == 1 && sycl::max(one, two) == 2 && sycl::abs(-two) == 2);
  holds(sycl::clamp(of(3), one, two) == 2 && sycl::clamp(nan, one, two) == 1);
  holds(sycl::maxmag(-two, one) == -2 && sycl::minmag(-two, one) == 1);
  holds(sycl::maxmag(-one, one) == 1 && sycl::minmag(one, -one) == -1);
  holds(sycl::mad(two, two, one) == 5 && sycl::fma(two, two, one) == 5);
  // The product lies midway between two halves, and a float has no room for what is added.
  holds(sycl::fma(sycl::half(3), sycl::half(683.0F / 2048), sycl::half(0x1p-24F)) == 1 + 0x1p-10F);
  holds(sycl::mix(one, two, of(0.25F)) == 1.25F && sycl::smoothstep(zero, two, one) == 0.5F);
  holds(sycl::step(one, one) == 1 && sycl::step(one, zero) == 0);
  holds(sycl::sign(-two) == -1 && sycl::sign(nan) == 0 && sycl::signbit(sycl::sign(-zero)));
  holds(sycl::ldexp(one, 3) == 8 && sycl::ilogb(of(9)) == 3 && sycl::pown(two, 3) == 8);

  T whole = zero;
  holds(sycl::fract(of(-1.25F), &whole) == 0.75F && whole == -2);
  holds(sycl::fract(-tiny, &whole) == sycl::nextafter(one, zero) && whole == -1);
  holds(sycl::fract(infinity, &whole) == 0 && sycl::isnan(sycl::fract(nan, &whole)));

  holds(sycl::isequal(one, one) && !sycl::isequal(nan, nan) && sycl::isnotequal(nan, nan));
  holds(sycl::isless(one, two) && sycl::islessequal(one, one) && !sycl::islessequal(nan, one));
  holds(sycl::isgreater(two, one) && sycl::isgreaterequal(one, one));
  holds(sycl::islessgreater(one, two) && !sycl::islessgreater(one, nan));
  holds(sycl::isordered(one, two) && sycl::isunordered(one, nan));
  holds(sycl::isfinite(one) && !sycl::isfinite(infinity) && sycl::isinf(-infinity));
  holds(sycl::isnormal(Limits::min()) && !sycl::isnormal(tiny) && !sycl::isnormal(zero));
  holds(sycl::bitselect(two, -one, -zero) == -2 && sycl::select(one, two, unit != 1) == 1);
  holds(sycl::length(-two) == 2 && sycl::distance(one, two) == 1 && sycl::dot(two, two) == 4);
}

TEST(MathExact, CommonAndRelationalFunctionsWorkForEachFloatingPointType) {
  expect_all([](int one, auto holds) {
    check_reals<sycl::half>(one, holds);
    check_reals<float>(one, holds);
    check_reals<double>(one, holds);
    holds(sycl::isnan(sycl::nan(static_cast<std::uint16_t>(one))));
    holds(sycl::isnan(sycl::nan(~0U * one)) && sycl::isnan(sycl::nan(std::uint64_t{0} * one)));
  });
}

template <typename A, typename B> bool near(const A& a, const B& b) {
  return sycl::distance(a, b) < 1e-3F;
}

template <template <typename> typename Four, typename Holds>
void check_arrays(int one, Holds holds) {
  using Floats = Four<float>;
  using Ints = Four<int>;
  const Floats x = Floats(1.0F, 4.0F, 9.0F, 16.0F) * static_cast<float>(one);
  const Ints n = Ints(1, -2, 3, -4) * one;

  holds(near(sycl::sqrt(x), Floats(1, 2, 3, 4)) && near(sycl::native::sqrt(x), Floats(1, 2, 3, 4)));
  holds(near(sycl::fma(x, x, x), x * x + x) && near(sycl::fmin(x, 5.0F), Floats(1, 4, 5, 5)));
  holds(near(sycl::ldexp(x, n), Floats(2, 1, 72, 1)) && near(sycl::ldexp(x, 1), x + x));
  holds(near(sycl::clamp(x, 2.0F, 5.0F), Floats(2, 4, 5, 5)) &&
        near(sycl::mix(x, -x, 0.5F), Floats(0)));
  holds(near(sycl::step(5.0F, x), Floats(0, 0, 1, 1)));
  holds(near(sycl::smoothstep(1.0F, 7.0F, x), Floats(0, 0.5F, 1, 1)));
  holds(sycl::all(sycl::abs(n) == Ints(1, 2, 3, 4)) &&
        sycl::all(sycl::max(n, 0) == Ints(1, 0, 3, 0)));
  holds(sycl::all(sycl::min(n, -n) == Ints(-1, -2, -3, -4)) && sycl::ilogb(x)[3] == 4);

  Ints exponents;
  Floats wholes;
  holds(sycl::frexp(x, &exponents)[2] == 0.5625F && exponents[2] == 4);
  holds(sycl::modf(x / 2.0F, &wholes)[2] == 0.5F && wholes[2] == 4);
  holds(sycl::remquo(x, Floats(4.0F), &exponents)[2] == 1 && exponents[2] == 2);

  const auto large = sycl::isgreater(x, Floats(5.0F));
  holds(sycl::any(large) && !sycl::all(large) && !sycl::any(sycl::isnan(x)));
  holds(near(sycl::select(x, -x, large), Floats(1, 4, -9, -16)));

  const Floats p = Floats(3, 0, 4, 0) * x[0];
  holds(sycl::dot(p, x) == 39 && sycl::length(p) == 5 && near(sycl::fast_length(p), 5.0F));
  holds(near(sycl::normalize(p), p / 5.0F) && near(sycl::fast_normalize(p), p / 5.0F));
  holds(near(sycl::normalize(p * 0.0F), Floats(0)) && near(sycl::fast_distance(p, -p), 10.0F));
  holds(near(sycl::cross(p, x), Floats(-16, -23, 12, 0)));
}

template <typename T> using Vec4 = sycl::vec<T, 4>;
template <typename T> using Marray4 = sycl::marray<T, 4>;

/// Scales (3, -4) by every power of two at which its length fits.
template <typename Point> void check_lengths_over_the_whole_range() {
  using T = typename Point::value_type;
  using Limits = std::numeric_limits<T>;
  std::vector<T> units;
  for (int k = Limits::min_exponent - Limits::digits; k <= Limits::max_exponent - 3; ++k)
    units.push_back(T(std::ldexp(1.0, k)));
  const auto results = math_runner::run<T>(units, units, 4, [](T x, T y, T* out) {
    const Point p(3 * x, -4 * y), direction = sycl::normalize(p);
    out[0] = sycl::length(p) / x;
    out[1] = sycl::distance(Point(3 * x, T(0)), Point(T(0), 4 * y)) / x;
    out[2] = direction[0];
    out[3] = direction[1];
  });
  constexpr double expected[] = {5, 5, 0.6, -0.8};
  for (const std::vector<T>& values : {results.device, results.host})
    for (std::size_t i = 0; i < values.size(); ++i)
      ASSERT_NEAR(double(values[i]), expected[i % 4], 2 * double(Limits::epsilon()))
          << "result " << i % 4 << " at " << double(units[i / 4]);
}

TEST(MathExact, LengthsAndDirectionsNeitherOverflowNorUnderflow) {
  check_lengths_over_the_whole_range<sycl::float2>();
  check_lengths_over_the_whole_range<sycl::mdouble2>();
  check_lengths_over_the_whole_range<sycl::half2>();
  expect_all([](int one, auto holds) {
    const auto unit = static_cast<float>(one);
    const float infinity = unit * INFINITY, largest = unit * std::numeric_limits<float>::max();
    holds(sycl::fabs(sycl::normalize(sycl::float4(largest))[3] - 0.5F) < 1e-6F);
    holds(sycl::fabs(sycl::normalize(-1e-40F * unit) + 1) < 1e-6F);
    holds(sycl::normalize(sycl::float3(unit - 1))[0] == 0);
    const sycl::float2 direction = sycl::normalize(sycl::float2(-infinity, largest));
    holds(sycl::fabs(direction[0] + 1) < 1e-6F && direction[1] == 0);
    holds(sycl::length(sycl::float2(infinity, 1)) == infinity);
    holds(sycl::isnan(sycl::normalize(sycl::float2(unit * NAN, 1))[1]));
  });
}

TEST(MathExact, FunctionsApplyToEachElementOfAnArray) {
  expect_all([](int one, auto holds) {
    check_arrays<Vec4>(one, holds);
    check_arrays<Marray4>(one, holds);

    sycl::float4 x = sycl::float4(1, 4, 9, 16) * static_cast<float>(one);
    holds(near(sycl::sqrt(x.swizzle<3, 1>()), sycl::float2(4, 2)));
    holds(near(sycl::max(x.lo(), sycl::float2(2)), sycl::float2(2, 4)));
    holds(sycl::isfinite(x)[0] == -1 && sycl::sqrt(x.convert<sycl::half>())[2] == 3);
    static_assert(
        std::is_same_v<decltype(sycl::isnan(sycl::double2())), sycl::vec<std::int64_t, 2>>);

    float cosine = 0;
    const auto pointer = sycl::address_space_cast<sycl::access::address_space::private_space,
                                                  sycl::access::decorated::no>(&cosine);
    holds(sycl::sincos(x[0] - 1, pointer) == 0 && cosine == 1);
  });
}

TEST(MathExact, RemquoGivesSevenBitsOfTheQuotient) {
  expect_all([](int one, auto holds) {
    int quotient = 0;
    holds(sycl::remquo(201.5F * static_cast<float>(one), 2.0F, &quotient) == -0.5F &&
          quotient == 101);
    holds(sycl::remquo(-300.0 * one, 2.0, &quotient) == 0 && quotient == -(150 % 128));
  });
}

TEST(MathExact, SmoothstepOfHalvesIsTheFormulaInHalves) {
  expect_all([](int one, auto holds) {
    const sycl::half low = 0.39915F, high = 0.71304F, x = 0.45679F * static_cast<float>(one);
    const sycl::half t = (x - low) / (high - low), expected = t * t * (3 - 2 * t);
    holds(sycl::smoothstep(low, high, x) == expected);
    holds(sycl::smoothstep(low, high, sycl::half2(x))[1] == expected);
  });
}

TEST(MathSpellings, AnExplicitTypeConvertsTheOperands) {
  expect_all([](int one, auto holds) {
    const std::size_t size = 4 * one;
    holds(sycl::min<int>(one - 2, size) == -1 && sycl::max<int>(size - 5, 0) == 0);
    holds(sycl::max<int>(one, 0) == 1 && sycl::clamp<float>(one, 2, 3.0) == 2);
    holds(sycl::pow(3.0F * static_cast<float>(one), 2) == 9);
  });
}

template <typename T, typename U, typename = void> constexpr bool has_min = false;
template <typename T, typename U>
constexpr bool has_min<T, U, std::void_t<decltype(sycl::min(T(), U()))>> = true;
static_assert(has_min<int, int> && !has_min<int, float> && !has_min<int, unsigned>,
              "without an explicit type, neither operand may silently lose its value");

TEST(MathSpellings, TheFirstTemplateArgumentOfAScalarFunctionIsItsPointer) {
  expect_all([](int one, auto holds) {
    const sycl::half x = 2.5F * static_cast<float>(one);
    sycl::half second;
    int number = 0;
    holds(sycl::fract<sycl::half*>(x, &second) == 0.5F && second == 2);
    holds(sycl::modf<sycl::half*>(-x, &second) == -0.5F && second == -2);
    holds(sycl::sincos<sycl::half*>(x - x, &second) == 0 && second == 1);
    holds(sycl::frexp<int*>(x, &number) == 0.625F && number == 2);
    holds(sycl::remquo<int*>(x, sycl::half(2), &number) == 0.5F && number == 1);
  });
}

namespace beside_c {
using namespace sycl;

TEST(MathSpellings, UnqualifiedCallsDoNotClashWithC) {
  expect_all([](int one, auto holds) {
    const auto x = static_cast<float>(4 * one);
    static_assert(std::is_same_v<decltype(sqrt(x)), float>);
    holds(sqrt(x) == 2 && sqrt(double{x}) == 2 && sqrt(4 * one) == 2 && exp(x - 4) == 1);
    holds(abs(-one) == 1 && abs(x / -8) == 0.5F && min(one, 0) == 0 && max(x, 5.0F) == 5);
  });
}
} // namespace beside_c

namespace beside_std {
using namespace sycl;
using namespace std;

TEST(MathSpellings, UnqualifiedCallsDoNotClashWithStd) {
  expect_all([](int one, auto holds) {
    const auto x = static_cast<float>(4 * one);
    int exponent = 0;
    holds(sqrt(x) == 2 && sqrt(double{x}) == 2 && sqrt(4 * one) == 2 && exp(x - 4) == 1);
    holds(abs(-one) == 1 && abs(-x) == 4 && fabs(-x) == 4 && pow(x, 2) == 16 && !isnan(x));
    holds(min(one, 0) == 0 && max(x, 5.0F) == 5 && clamp(one, 2, 3) == 2);
    holds(min<int>(one, x) == 1 && frexp(x, &exponent) == 0.5F && rsqrt(x) < 0.51F);
    holds(min(float2(x), float2(1))[1] == 1 && clamp(int2(one), int2(2), int2(3))[0] == 2);
  });
}
} // namespace beside_std

} // namespace
