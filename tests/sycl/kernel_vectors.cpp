#define SYCL_SIMPLE_SWIZZLES
#include "kernel_support.hpp"

namespace {

using sycl::half;
using sycl::rounding_mode;

template <typename Array> auto list(const Array& array) {
  std::vector<double> elements(array.size());
  for (std::size_t i = 0; i < array.size(); ++i) elements[i] = static_cast<double>(array[i]);
  return elements;
}
#define EXPECT_ELEMENTS(array, ...) EXPECT_EQ(list(array), (std::vector<double>{__VA_ARGS__}))

static_assert(sizeof(sycl::float3) == 16 && alignof(sycl::float3) == 16);
static_assert(sizeof(sycl::double16) == 128 && alignof(sycl::double16) == 64);
static_assert(sizeof(sycl::mfloat3) == 12 && sizeof(sycl::half2) == 4);
static_assert(std::is_trivially_copyable_v<sycl::half4> && std::is_standard_layout_v<sycl::int4>);
static_assert(std::is_same_v<decltype(sycl::vec(1, 2, 3)), sycl::int3>);
static_assert(std::is_same_v<decltype(sycl::double2() < 1), sycl::long2>);
static_assert(!std::is_constructible_v<sycl::int4, int, sycl::int2>);
static_assert(sycl::int4(sycl::int2(7), 1, 2.0).y() == 7);
static_assert(sycl::vec<float, 1>{INT_MAX}[0] == 0x1p31F);

TEST(Half, BuiltInsTakeWhatConvertsToIt) {
  half two = 2;
  int exponent = 0;
  const std::reference_wrapper<half> wrapped = two;
  static_assert(std::is_same_v<decltype(sycl::pow(wrapped, two)), half>);
  static_assert(std::is_same_v<decltype(sycl::pow(two, 1.0F)), float>);
  EXPECT_EQ(sycl::pow(wrapped, wrapped), 4);
  EXPECT_EQ(sycl::frexp(wrapped, &exponent), 0.5F);
  EXPECT_EQ(sycl::ldexp(wrapped, exponent), 8);
  EXPECT_TRUE(sycl::isnormal(wrapped) && !sycl::isless(wrapped, two));
  const half quiet = sycl::nan(std::integral_constant<std::uint16_t, 1>());
  EXPECT_TRUE(sycl::isnan(quiet));
}

TEST(Half, TheHostRoundsAsTheCompilerDoes) {
  // Every tie, and the floats on both sides of it.
  for (std::uint32_t tie = 0; tie < 1U << 20; ++tie)
    for (const std::uint32_t bits : {(tie << 12) - 1, tie << 12, (tie << 12) + 1}) {
      const auto value = sycl::bit_cast<float>(bits);
      ASSERT_EQ(sycl::bit_cast<std::uint16_t>(half(value)),
                sycl::bit_cast<std::uint16_t>(static_cast<_Float16>(value)))
          << value;
    }
}

TEST(Vec, OperatorsWorkOnEachElement) {
  sycl::int4 v{1, 2, 3, 4};
  EXPECT_ELEMENTS(10 - v * v % 5, 9, 6, 6, 9);
  EXPECT_ELEMENTS(v > 2 || v == 1, -1, 0, -1, -1);
  EXPECT_ELEMENTS(!(v & 1), 0, -1, 0, -1);
  EXPECT_ELEMENTS(v++, 1, 2, 3, 4);
  EXPECT_ELEMENTS(~(v <<= 1), -5, -7, -9, -11);
  EXPECT_ELEMENTS(sycl::uchar2(200, 3) + 100, 44, 103);
  EXPECT_ELEMENTS(-sycl::half2(1, 2) * 0.5, -0.5, -1);
  EXPECT_ELEMENTS((sycl::vec<std::byte, 2>(std::byte{6}) ^ std::byte{3}), 5, 5);
}

TEST(Vec, ASingleElementActsAsAScalar) {
  const sycl::vec<float, 1> one = 2.5F;
  const double wide = one;
  EXPECT_EQ(wide, 2.5);
  EXPECT_EQ(static_cast<half>(one + 1), 3.5F);
  EXPECT_ELEMENTS(sycl::float2(1, 2) * one, 2.5, 5);
}

TEST(Vec, SwizzlesAreViews) {
  sycl::float4 v{1, 2, 3, 4};
  v.xy() = v.yx();
  EXPECT_ELEMENTS(v, 2, 1, 3, 4);
  v.hi() += v.swizzle<sycl::elem::w, sycl::elem::w>();
  EXPECT_ELEMENTS(v, 2, 1, 7, 8);
  v.abgr().lo().y() = 0;
  ++v.odd();
  v.swizzle<0>() = 5;
  EXPECT_ELEMENTS(v, 5, 2, 0, 9);
  v = v.wzyx();
  const sycl::float8 joined(v.even() * 2, v.swizzle<3>(), 1, std::as_const(v).xxyy());
  EXPECT_ELEMENTS(joined, 18, 4, 5, 1, 9, 9, 0, 0);
}

TEST(Vec, ConversionsRoundAsAsked) {
  const sycl::float4 fractions{-2.5F, -0.7F, 0.5F, 3.5F};
  EXPECT_ELEMENTS(fractions.convert<int>(), -2, -1, 0, 4);
  EXPECT_ELEMENTS((fractions.convert<int, rounding_mode::rtz>()), -2, 0, 0, 3);
  EXPECT_ELEMENTS((fractions.convert<int, rounding_mode::rte>()), -2, -1, 0, 4);
  EXPECT_ELEMENTS((fractions.convert<short, rounding_mode::rtp>()), -2, 0, 1, 4);
  EXPECT_ELEMENTS((fractions.convert<long, rounding_mode::rtn>()), -3, -1, 0, 3);

  const sycl::int3 wide{16777217, -16777219, 2147483647};
  EXPECT_ELEMENTS(wide.convert<float>(), 16777216, -16777220, 2147483648.0);
  EXPECT_ELEMENTS((wide.convert<float, rounding_mode::rtz>()), 16777216, -16777218, 2147483520);
  EXPECT_ELEMENTS((wide.convert<float, rounding_mode::rtp>()), 16777218, -16777218, 2147483648.0);
  EXPECT_ELEMENTS((sycl::double3(1e9, -1e-30, 2049).convert<half, rounding_mode::rtn>()), 65504,
                  -0x1p-24, 2048);
  EXPECT_ELEMENTS(sycl::float2(1, -2).as<sycl::uint2>(), 0x3F800000, 0xC0000000);
}

TEST(Marray, OperatorsWorkOnEachElement) {
  sycl::marray<int, 5> m(sycl::mint2(1, 2), 3, sycl::mint2(4));
  m *= 2;
  EXPECT_ELEMENTS(m - 1, 1, 3, 5, 7, 7);
  EXPECT_ELEMENTS(m < 6, 1, 1, 0, 0, 0);
  EXPECT_ELEMENTS(!sycl::mbool2(true, false), 0, 1);
  EXPECT_ELEMENTS(sycl::mhalf2(), 0, 0);
}

TEST(Half, RoundsOnceToNearestEven) {
  EXPECT_EQ(half(2049), 2048);
  EXPECT_EQ(half(2049 + 1e-9), 2050);
  EXPECT_EQ(half(-2051 + 1e-9), -2050);
  EXPECT_EQ(half(1e300), std::numeric_limits<half>::infinity());
  half sum = 2048;
  sum += 1;
  EXPECT_EQ(sum, 2048);
  static_assert(std::is_same_v<decltype(2 * sum + sum), half>);
  static_assert(std::is_same_v<decltype(sum * 2.0F), float>);
  static_assert(std::is_same_v<decltype(2.0 * sum), double>);
}

TEST(MultiPtr, ConvertsBetweenSpacesAndTypes) {
  int values[] = {1, 2, 3};
  sycl::private_ptr<int> legacy = values;
  const sycl::raw_generic_ptr<const int> generic = ++legacy;
  const sycl::private_ptr<void> untyped = legacy + 1;
  EXPECT_EQ(static_cast<sycl::decorated_private_ptr<const int>>(generic)[-1], 1);
  EXPECT_EQ(*static_cast<sycl::private_ptr<int>>(untyped), 3);
  EXPECT_TRUE(legacy == values + 1 && legacy < legacy + 1 && nullptr < legacy);
  static_assert(!std::is_convertible_v<int*, sycl::raw_global_ptr<int>>);
  static_assert(!std::is_convertible_v<sycl::local_ptr<int>, sycl::global_ptr<int>>);
}

TEST(Span, PartsKeepStaticExtents) {
  int values[] = {1, 2, 3, 4};
  const sycl::span whole(values);
  static_assert(decltype(whole.subspan<1>())::extent == 3);
  EXPECT_ELEMENTS(whole.subspan<1>().first(2), 2, 3);
  EXPECT_ELEMENTS(sycl::span<const int>(whole).last<1>(), 4);
  EXPECT_EQ(sycl::as_bytes(whole).size(), sizeof values);
}

/// A class of the program's own, with only the operators that the test applies.
struct Flags {
  int bits;
  Flags operator|(Flags other) const { return {bits | other.bits}; }
  Flags& operator++() { return *this = {bits + 1}; }
  bool operator!() const { return bits == 0; }
};

TEST(MathArrays, UseTheOperatorsOfTheirElements) {
  sycl::marray<Flags, 2> flags(Flags{0}, Flags{4});
  EXPECT_ELEMENTS(!flags, true, false);
  EXPECT_EQ((++flags | Flags{2})[1].bits, 7);
}

TEST(MathArrays, HaveTheirExtremesElementByElement) {
  EXPECT_ELEMENTS(sycl::minimum<>()(sycl::int2(1, 5), sycl::int2(3, 2)), 1, 2);
  EXPECT_ELEMENTS(sycl::maximum<sycl::mfloat2>()({1, 5}, {3, 2}), 3, 5);
}

using VectorKernels = KernelTest;

sycl::float4 mangle(const float* source, std::size_t i) {
  sycl::float3 v;
  v.load(i, source);
  v.xz() = v.zx() * 2;
  const sycl::uchar4 bytes = sycl::float4(v, 7.5F).convert<std::uint8_t, rounding_mode::rtp>();
  const sycl::half4 halves = bytes.wzyx().convert<half>() / 3 + half(static_cast<double>(v.y()));
  const sycl::mfloat2 pair = sycl::mfloat2(v[i % 3], 1) + 1;
  return halves.convert<float>() + (halves > 9).convert<float>() + pair[i % 2];
}

TEST_F(VectorKernels, LoadAndStoreAreTemplatesOnTheAddressSpace) {
  constexpr auto global = sycl::access::address_space::global_space;
  constexpr auto raw = sycl::access::decorated::no;
  float initial[] = {1, 2, 3, 4};
  sycl::buffer source(initial, sycl::range(4));
  float* data = filled(6, 0.0F);
  queue.submit([&](sycl::handler& group) {
    group.single_task([data, from = sycl::accessor(source, group, sycl::read_only)] {
      sycl::float2 pair;
      pair.load<global>(1, from);
      pair.store<global>(0, sycl::multi_ptr<float, global>(data));
      pair.yx().load<global, raw>(0, sycl::raw_global_ptr<const float>(data));
      pair.store<global, raw>(1, sycl::raw_global_ptr<float>(data));
      pair.xx().store(2, data);
    });
  });
  queue.wait();
  EXPECT_EQ(std::vector(data, data + 6), (std::vector<float>{3, 4, 4, 3, 4, 4}));
}

/// A bit each for global, local and private memory, if a cast to it succeeds.
int spaces_of(int* address) {
  using Space = sycl::access::address_space;
  constexpr auto raw = sycl::access::decorated::no;
  return (sycl::address_space_cast<Space::global_space, raw>(address) != nullptr) +
         2 * (sycl::address_space_cast<Space::local_space, raw>(address) != nullptr) +
         4 * (sycl::make_ptr<int, Space::private_space>(address) != nullptr);
}

TEST_F(VectorKernels, ACastToAnotherAddressSpaceGivesNull) {
  if (std::getenv("CLIFFLESS_DEBUG")) GTEST_SKIP();
  int* spaces = filled(7, 0);
  queue.submit([&](sycl::handler& group) {
    const sycl::local_accessor<int> local(6, group);
    group.parallel_for(sycl::nd_range<1>(6, 6), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      int own = 0;
      spaces[i] = spaces_of(i < 2 ? spaces + i : i < 4 ? &local[i] : &own);
    });
  });
  queue.submit([&](sycl::handler& group) {
    group.parallel_for_work_group(sycl::range(1), [=](sycl::group<1>) {
      int of_group = 0;
      spaces[6] = spaces_of(&of_group) & 3;
    });
  });
  queue.wait();
  EXPECT_EQ(std::vector(spaces, spaces + 7), (std::vector{1, 1, 2, 2, 4, 4, 2}));
}

TEST_F(VectorKernels, ACastKnowsTheSpaceOfAChainOfSubscripts) {
  if (std::getenv("CLIFFLESS_DEBUG")) GTEST_SKIP();
  int* spaces = filled(2, 0);
  sycl::buffer<int, 3> cube(sycl::range(2, 2, 2));
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor global(cube, group);
    const sycl::local_accessor<int, 2> local(sycl::range(2, 2), group);
    group.parallel_for(sycl::nd_range<1>(2, 2), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      spaces[i] = spaces_of(i == 0 ? &global[1][i][1] : &local[i][1]);
    });
  });
  queue.wait();
  EXPECT_EQ(std::vector(spaces, spaces + 2), (std::vector{1, 2}));
}

template <typename First, typename Second> int dot_bytes(std::uint32_t x, std::uint32_t y) {
  const auto widened = [](std::uint32_t word, auto byte) {
    return sycl::bit_cast<sycl::vec<decltype(byte), 4>>(word).template convert<int>();
  };
  const sycl::int4 products = widened(x, First{}) * widened(y, Second{});
  return products[0] + products[1] + products[2] + products[3];
}

/// With each sign, and with bytes that are masked, reordered, computed or from several words.
std::array<int, 9> dot_products(const std::uint32_t* words) {
  using std::int8_t, std::uint8_t;
  const std::uint32_t x = words[0], y = words[1], z = words[2];
  int from_four_words = 0, of_nine_bits = 0;
  for (int i = 0; i < 4; ++i) {
    from_four_words += int8_t(x >> 8 * i) * int8_t(words[1 + i] >> 16);
    of_nine_bits += int8_t(z >> 8 * i) * (uint8_t(y >> 8 * i) - 1);
  }
  return {dot_bytes<int8_t, int8_t>(x, y) + dot_bytes<uint8_t, int8_t>(y, z),
          dot_bytes<uint8_t, uint8_t>(x, z),
          dot_bytes<int8_t, uint8_t>(x, words[3]),
          dot_bytes<int8_t, int8_t>(z, y >> 4 & 0x0f0f0f0f),
          dot_bytes<int8_t, int8_t>(z, sycl::rotate(x, 8U)),
          dot_bytes<int8_t, int8_t>(y, (x & 0xffff) | z << 16),
          dot_bytes<int8_t, uint8_t>(y, (x & 0x0f0f0f0f) | (z >> 3 & 0x10101010)),
          from_four_words,
          of_nine_bits};
}

TEST_F(VectorKernels, DotProductsOfBytesAreExact) {
  constexpr std::size_t count = 300;
  std::uint32_t* words = filled(count + 4, 0U);
  for (std::uint32_t i = 0; i < count + 4; ++i) words[i] = i * 2654435761U;
  auto* results = filled(count, std::array<int, 9>{});
  queue.parallel_for(count, [=](std::size_t i) { results[i] = dot_products(words + i); }).wait();
  for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(results[i], dot_products(words + i)) << i;
}

TEST_F(VectorKernels, ComputeWhatTheHostDoes) {
  constexpr std::size_t count = 37;
  float* source = filled(3 * count, 0.0F);
  for (std::size_t i = 0; i < 3 * count; ++i) source[i] = 0.75F * static_cast<float>(i);
  auto* results = filled(count, sycl::float4(0));
  queue.parallel_for(sycl::range(count), [=](std::size_t i) { results[i] = mangle(source, i); })
      .wait();
  for (std::size_t i = 0; i < count; ++i) ASSERT_EQ(list(results[i]), list(mangle(source, i))) << i;
}

} // namespace
