// The functions and vectors of bfloat16, and complex.
#include "kernel_support.hpp"

#include <sycl/ext/oneapi/experimental/complex/complex.hpp>

#include <random>
#include <sstream>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
using experimental::complex;
using sycl::ext::oneapi::bfloat16;

/// A call of a library's own is not ambiguous, though the argument's type brings SYCL's in too.
template <typename To, typename From> constexpr To bit_cast(const From&) { return 7; }
static_assert(bit_cast<short>(sycl::half(0)) == 7);

class Bfloat16 : public KernelTest {};

/// Rounds the exact result once.
double exact_fma(double x, double y, double z) {
  const double product = x * y, sum = product + z;
  if (sum == 0 || !std::isfinite(sum)) return sum;
  const double error = std::abs(product) > std::abs(z) ? product - sum + z : z - sum + product;
  const double unit = std::ldexp(1, std::max(std::ilogb(sum), -126) - 7);
  double steps = sum / unit;
  if (error != 0 && steps - std::floor(steps) == 0.5) steps += std::copysign(0.5, error);
  const double rounded = std::rint(steps) * unit;
  return std::abs(rounded) < 0x1p128 ? rounded : sum * INFINITY;
}

TEST_F(Bfloat16, FmaRoundsOnce) {
  constexpr std::size_t count = 1 << 17;
  bfloat16 *in = filled<bfloat16>(3 * count, 0), *out = filled<bfloat16>(count, 0);
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed)
  for (std::size_t i = 0; i < 3 * count; ++i) {
    // Short fractions make ties, and every other triple has sizes near one another.
    std::uint16_t bits = random() & (i % 3 == 0 ? 0xFFF0 : 0xFFFF);
    if (i / 3 % 2 == 0) bits = (bits & 0x8FFF) + 0x3800;
    in[i] = sycl::bit_cast<bfloat16>(std::uint16_t((bits & 0x7F80) == 0x7F80 ? 0 : bits));
  }
  queue.parallel_for(count, [=](std::size_t i) {
    out[i] = experimental::fma(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
  });
  queue.wait();
  const auto expected = [&](std::size_t i) {
    return exact_fma(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
  };
  EXPECT_TRUE(holds(out, count, expected));
  EXPECT_FALSE(holds(out, count, [&](std::size_t i) {
    return std::fmaf(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
  })) << "no case tells one rounding from two";
}

// clang-format off
#define FOR_EACH_REAL_FUNCTION(X)                                                                  \
  X(ceil) X(cos) X(exp) X(exp10) X(exp2) X(fabs) X(floor) X(log) X(log10) X(log2) X(rint)          \
  X(rsqrt) X(sin) X(sqrt) X(tanh) X(trunc)
// clang-format on

TEST_F(Bfloat16, FunctionsAreThoseOfFloatRounded) {
  bfloat16* out = filled<bfloat16>(32, 2.5);
  queue.single_task([=] {
    const bfloat16 x = *out;
    bfloat16* next = out;
#define COMPUTE_REAL(name)                                                                         \
  *next++ = experimental::name(x);                                                                 \
  *next++ = experimental::name(sycl::marray<bfloat16, 2>(1, x))[1];
    FOR_EACH_REAL_FUNCTION(COMPUTE_REAL)
  });
  queue.wait();
#define EXPECTED_REAL(name) sycl::name(2.5F),
  const float expected[] = {FOR_EACH_REAL_FUNCTION(EXPECTED_REAL)};
  EXPECT_TRUE(holds(out, 32, [&](std::size_t i) { return expected[i / 2]; }));
}

TEST_F(Bfloat16, VectorsComputeAndConvert) {
  using Four = sycl::vec<bfloat16, 4>;
  static_assert(sizeof(Four) == 8 && sycl::known_identity_v<sycl::plus<>, bfloat16> == 0);
  Four* in = filled(1, Four(1, NAN, -3, 4));
  sycl::float4* out = filled(6, sycl::float4(0));
  queue.single_task([=] {
    const Four clean = experimental::fmax(*in, bfloat16(-2));
    out[0] = (clean * 2 + clean.swizzle<3, 2, 1, 0>()).convert<float>();
    out[1] = experimental::isnan(*in).convert<float>();
    out[2] = experimental::fmin(in->swizzle<1, 0, 3, 2>(), clean).convert<float>();
    // Through the nearest float, the second would be a tie.
    const sycl::int4 wide(257, 0x1010001, -259, clean.x());
    out[3] = wide.convert<bfloat16>().convert<float>();
    out[4] = wide.convert<bfloat16, sycl::rounding_mode::rtz>().convert<float>();
    const sycl::half converted = clean.w();
    out[5] = (clean / 8 + converted).convert<int, sycl::rounding_mode::rtp>().convert<float>();
  });
  queue.wait();
  constexpr float expected[6][4] = {{6, -6, -6, 9},
                                    {0, -1, 0, 0},
                                    {1, -2, -2, -3},
                                    {256, 0x1020000, -260, 1},
                                    {256, 0x1000000, -258, 1},
                                    {5, 4, 4, 5}};
  EXPECT_TRUE(holds(&out->x(), 24, [&](std::size_t i) { return expected[i / 4][i % 4]; }));
}

class Complex : public KernelTest {};

using Pair = sycl::marray<complex<float>, 2>;
static_assert(std::is_trivially_copyable_v<Pair> && sizeof(complex<sycl::half>) == 4);
static_assert(std::is_invocable_v<std::multiplies<>, Pair, complex<float>> &&
              !std::is_invocable_v<std::less<>, Pair, Pair> &&
              !std::is_invocable_v<std::modulus<>, Pair, Pair> &&
              !std::is_invocable_v<std::logical_not<>, Pair>);
static_assert(std::is_same_v<decltype(pow(complex<float>(), 2.0)), complex<double>> &&
              std::is_same_v<decltype(pow(2, complex<sycl::half>())), complex<sycl::half>> &&
              std::is_same_v<decltype(abs(Pair())), sycl::mfloat2>);
static_assert(experimental::real(complex<float>(1, 2)) == 1 && experimental::imag(2.0) == 0 &&
              complex<float>(3) == 3.0F && 3.0F != complex<float>(3, 1));

// clang-format off
#define FOR_EACH_COMPLEX_FUNCTION(X)                                                               \
  X(abs) X(acos) X(acosh) X(arg) X(asin) X(asinh) X(atan) X(atanh) X(conj) X(cos) X(cosh) X(exp)   \
  X(imag) X(log) X(log10) X(norm) X(proj) X(real) X(sin) X(sinh) X(sqrt) X(tan) X(tanh)
// clang-format on

TEST_F(Complex, AKernelComputesAsTheStandardLibraryDoes) {
  const std::complex<float> z(0.5, -1.25), w(2, 0.75);
#define EXPECTED_COMPLEX(name) std::name(z),
  const std::vector<std::complex<float>> expected{(z + w) * z / w - 2.0F,
                                                  1.0F / z,
                                                  std::pow(z, w),
                                                  std::pow(2.0F, z),
                                                  std::polar(2.0F, z.real()),
                                                  z * w + w,
                                                  std::exp(w),
                                                  FOR_EACH_COMPLEX_FUNCTION(EXPECTED_COMPLEX)};
  complex<float>* out = filled<complex<float>>(expected.size(), z);
  out[1] = w;
  queue.single_task([=] {
    const complex<float> x = out[0], y = out[1];
    complex<float>* next = out;
    *next++ = (x + y) * x / y - 2;
    *next++ = 1 / x;
    *next++ = pow(x, y);
    *next++ = pow(sycl::mfloat2(3, 2), x)[1];
    *next++ = experimental::polar(2.0F, real(Pair(y, x)))[1];
    Pair both(y, x);
    both *= y;
    *next++ = (both + y)[1];
    *next++ = exp(Pair(x, y))[1];
#define COMPUTE_COMPLEX(name) *next++ = name(x);
    FOR_EACH_COMPLEX_FUNCTION(COMPUTE_COMPLEX)
  });
  queue.wait();
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_LT(abs(out[i] - complex<float>(expected[i])), 2e-6F * (1 + std::abs(expected[i]))) << i;
}

TEST_F(Complex, HalvesAndMixedTypesCompute) {
  complex<sycl::half> z(1, 2);
  z *= complex<double>(0, 1);
  z += 0.5;
  EXPECT_EQ(z, complex<sycl::half>(-1.5, 1));
  EXPECT_EQ(-z * z, complex<sycl::half>(-1.25, 3));
  z = 4;
  EXPECT_EQ(sqrt(-conj(z)), complex<sycl::half>(0, 2));
  EXPECT_EQ(proj(complex<double>(1, -INFINITY)), INFINITY);
  const std::complex<double> standard = z;
  EXPECT_EQ(standard, 4.0);
}

TEST_F(Complex, ItIsReadAndWrittenAsAPair) {
  std::stringstream text("(1.5,-2)");
  complex<float> z;
  text >> z;
  EXPECT_EQ((std::ostringstream() << z).str(), "(1.5,-2)");
  testing::internal::CaptureStdout();
  queue.submit([&](sycl::handler& group) {
    const sycl::stream out(256, 64, group);
    group.single_task([=] { out << z << sycl::endl; });
  });
  queue.wait();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "(1.5,-2)\n");
}

} // namespace
