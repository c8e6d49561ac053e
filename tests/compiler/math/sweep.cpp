// Measures the CPU's math functions, and prints their worst errors.
//
// Usage: math-sweep [GoogleTest's options] [--exhaustive]
#include "accuracy.hpp"
#include "compiler/builtins/bitcode.hpp"
#include "compiler/builtins/math_functions.hpp"
#include "probe.hpp"
#include "targets.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cstdio>

namespace cliffless {
namespace {

using Source = Probe::Source;

/// Every float is tried with --exhaustive. Otherwise the stride is a prime.
std::uint64_t stride = 1021;

struct Case {
  const char* name;
  double bound; ///< In ULP.
  long double (*exact)(long double x, long double y);
};

void PrintTo(const Case& function, std::ostream* out) { *out << function.name; }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define UNARY(name, bound) {#name, bound, [](long double x, long double) { return name##l(x); }}
#define BINARY(name, bound) {#name, bound, name##l}
// NOLINTEND(bugprone-macro-parentheses)

long double rsqrtl(long double x) { return 1 / sqrtl(x); }

// The bounds of OpenCL's full profile, which has none for lgamma.
const Case cases[] = {UNARY(acos, 4),  UNARY(acosh, 4),  UNARY(asin, 4),       UNARY(asinh, 4),
                      UNARY(atan, 5),  BINARY(atan2, 6), UNARY(atanh, 5),      UNARY(cbrt, 2),
                      UNARY(cos, 4),   UNARY(cosh, 4),   UNARY(erf, 16),       UNARY(erfc, 16),
                      UNARY(exp, 3),   UNARY(exp10, 3),  UNARY(exp2, 3),       UNARY(expm1, 3),
                      BINARY(fmod, 0), BINARY(hypot, 4), UNARY(log, 3),        UNARY(lgamma, 1024),
                      UNARY(log10, 3), UNARY(log1p, 2),  UNARY(log2, 3),       BINARY(pow, 16),
                      UNARY(rsqrt, 2), UNARY(sin, 4),    BINARY(remainder, 0), UNARY(sinh, 4),
                      UNARY(tan, 5),   UNARY(tanh, 5),   UNARY(tgamma, 16)};

bool can_run(const std::string& isa) {
  if (isa == "avx512") return __builtin_cpu_supports("avx512vl");
  return isa == "sse2" || (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
}

bool has_inline_code(const Case& function, bool single) {
  return std::ranges::count(inline_functions, find_math_function(function.name)->c_name(single)) >
         0;
}

template <typename T> bool same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// Checks one lane against long double, and then other widths against that lane.
template <typename T> void sample(const Case& function, const std::string& isa, Source source) {
  constexpr bool single = sizeof(T) == 4;
  static const auto arguments = accuracy::arguments<T>(stride == 1 ? 1'200'000 : 12'000);
  const auto& [x, y] = arguments;
  const auto run = [&](unsigned lanes) {
    std::vector<T> out(x.size());
    Probe(function.name, single, lanes, target_named(isa), source).run<T>(x, y, out);
    return out;
  };
  const std::string label = std::string(function.name) + (single ? " float " : " double ") + isa +
                            (source == Source::library ? " library" : " inline");

  const std::vector<T> scalar = run(1);
  accuracy::Worst worst;
  for (std::size_t i = 0; i < x.size(); ++i)
    worst.add(x[i], y[i], scalar[i], function.exact(x[i], y[i]));
  std::printf("%-32s %.2Lf ULP\n", label.c_str(), worst.error);
  EXPECT_LE(worst.error, function.bound) << label << ' ' << worst.where;

  for (const unsigned lanes : {3, 20}) {
    const std::vector<T> wide = run(lanes);
    const auto i = std::ranges::mismatch(scalar, wide, same<T>).in1 - scalar.begin();
    EXPECT_EQ(i, std::ssize(x)) << label << " differs with " << lanes << " lanes at " << x[i];
  }
}

class Math : public testing::TestWithParam<Case> {};

TEST_P(Math, IsWithinItsBoundAndTheSameAtEveryWidth) {
  for (const std::string isa : {"sse2", "avx2", "avx512"}) {
    if (!can_run(isa)) continue;
    sample<float>(GetParam(), isa, Source::library);
    sample<double>(GetParam(), isa, Source::library);
    if (isa == "sse2") continue;
    if (has_inline_code(GetParam(), true)) sample<float>(GetParam(), isa, Source::inline_code);
    if (has_inline_code(GetParam(), false)) sample<double>(GetParam(), isa, Source::inline_code);
  }
}

INSTANTIATE_TEST_SUITE_P(, Math, testing::ValuesIn(cases), testing::PrintToStringParamName());

/// Whether any result may be more than `limit` ULP off. Quick, as it vectorises.
[[gnu::target("avx2")]] bool any_beyond(std::span<const float> results,
                                        std::span<const double> exact, double limit) {
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto bits = std::bit_cast<std::uint64_t>(exact[i]);
    const double unit = std::max(std::bit_cast<double>(bits & 0x7FFULL << 52) * 0x1p-23, 0x1p-149);
    const auto rounded = static_cast<float>(exact[i]);
    const bool equal =
        std::bit_cast<std::uint32_t>(results[i]) == std::bit_cast<std::uint32_t>(rounded);
    const bool both_nan = std::isnan(results[i]) && std::isnan(rounded);
    const bool near = std::fabs(results[i] - exact[i]) < limit * unit;
    found |= equal || both_nan || (near && rounded != 0) ? 0 : 1;
  }
  return found != 0;
}

std::vector<Case> own_float_functions() {
  std::vector<Case> result;
  for (const Case& function : cases)
    if (find_math_function(function.name)->operands == 1 &&
        (has_inline_code(function, true) || function.name == std::string_view("rsqrt")))
      result.push_back(function);
  return result;
}

class OwnFloatMath : public testing::TestWithParam<Case> {};

// The reference is the library's double version, which the test above has checked.
TEST_P(OwnFloatMath, IsWithinItsBoundOverAllBitPatterns) {
  if (!can_run("avx2")) GTEST_SKIP() << "the inline functions need AVX2 and FMA";
  const Case& function = GetParam();
  const TargetDescription target = target_named(can_run("avx512") ? "avx512" : "avx2");
  const Probe probe(function.name, true, 64, target, Source::inline_code);
  const Probe reference(function.name, false, 16, target, Source::library);

  constexpr std::size_t block = 1024;
  std::vector<float> x(block), results(block);
  std::vector<double> wide(block), exact(block);
  accuracy::Worst worst;
  for (std::uint64_t first = 0; first < 1ULL << 32; first += block * stride) {
    for (std::size_t i = 0; i < block; ++i)
      wide[i] = x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first + i * stride));
    probe.run<float>(x, x, results);
    reference.run<double>(wide, wide, exact);
    if (!any_beyond(results, exact, std::max<double>(worst.error, 0.5))) continue;
    for (std::size_t i = 0; i < block; ++i) worst.add(x[i], 0.0F, results[i], exact[i]);
  }
  std::printf("%-32s %.2Lf ULP\n", function.name, worst.error);
  EXPECT_LE(worst.error, function.bound) << worst.where;
}

INSTANTIATE_TEST_SUITE_P(, OwnFloatMath, testing::ValuesIn(own_float_functions()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace cliffless

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc == 2 && argv[1] == std::string_view("--exhaustive")) {
    cliffless::stride = 1;
  } else if (argc > 1) {
    std::fprintf(stderr, "usage: %s [GoogleTest's options] [--exhaustive]\n", argv[0]);
    return 2;
  }
  return RUN_ALL_TESTS();
}
