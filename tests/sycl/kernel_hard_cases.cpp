// Valid kernels on which an optimisation's usual assumptions do not hold.
#include "kernel_support.hpp"

#include <cstdint>
#include <numeric>

namespace {

using HardCases = KernelTest;

TEST_F(HardCases, LargeOutputsMayHaveRowsThatDriftOutOfAlignment) {
  constexpr std::size_t count = 1 << 22, width = 1024;
  int* out = filled<int>(count + count / width, -1);
  queue.parallel_for(count, [=](std::size_t i) { out[i + i / width] = i; }).wait();
  EXPECT_TRUE(holds(out, count + count / width, [](std::size_t at) {
    return at % (width + 1) == width ? -1 : int(at - at / (width + 1));
  }));
}

TEST_F(HardCases, RunsThatStartWhereTheOutputIsAlignedMayCrossAnyBound) {
  constexpr std::size_t count = 1 << 22;
  int* out = filled<int>(count + 3, -1);
  queue.parallel_for(count, [=](std::size_t i) { out[i + 3] = i / 64; }).wait();
  EXPECT_TRUE(holds(out + 3, count, [](std::size_t i) { return i / 64; }));
}

TEST_F(HardCases, IndicesThatDifferOnlyByAFactorReachDifferentElements) {
  constexpr int count = 1000;
  int *in = filled<int>(2 * count, 0), *out = filled<int>(count, 0);
  std::iota(in, in + 2 * count, 0);
  queue.parallel_for(count, [=](std::size_t i) { out[i] = in[2 * i] * in[i]; }).wait();
  EXPECT_TRUE(holds(out, count, [](int i) { return 2 * i * i; }));
}

TEST_F(HardCases, ASaturatingDifferenceIsZeroForWholeRuns) {
  constexpr unsigned count = 4096, margin = 200;
  int *in = filled<int>(count + margin, -1) + margin, *out = filled<int>(count, 0);
  std::iota(in, in + count, 0);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = in[sycl::sub_sat(unsigned(i), margin)]; })
      .wait();
  EXPECT_TRUE(holds(out, count, [](unsigned i) { return i < margin ? 0 : i - margin; }));
}

TEST_F(HardCases, ANegativeIndexIsBelowABoundFromMemory) {
  constexpr long count = 4096;
  const long* bounds = filled<long>(2, 5);
  int* out = filled<int>(count, -1);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = long(i) - 1024 < bounds[0]; }).wait();
  EXPECT_TRUE(holds(out, count, [](long i) { return i < 1029; }));
}

TEST_F(HardCases, OneArrayMayGetAtomicUpdatesOfTwoKinds) {
  constexpr int count = 1 << 16;
  int* results = filled<int>(2, 0);
  using Result = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  queue.parallel_for(count, [=](sycl::id<1> i) {
    Result(results[0]).fetch_add(1);
    Result(results[1]).fetch_max(i);
  });
  queue.wait();
  EXPECT_TRUE(holds(results, 2, [](int kind) { return count - kind; }));
}

TEST_F(HardCases, BinsMayShareTheStateWithAReductionOfAnotherType) {
  constexpr int count = 4096;
  int* bins = filled<int>(4, 0);
  float* sums = filled<float>(4, 0);
  queue.parallel_for(sycl::range(count),
                     sycl::reduction(sycl::span<int, 4>(bins, 4), sycl::plus<>()),
                     sycl::reduction(sycl::span<float, 4>(sums, 4), sycl::plus<>()),
                     [=](sycl::id<1> i, auto& counts, auto& halves) {
                       counts[i % 4] += 1;
                       halves[i % 4] += 0.5F;
                     });
  queue.wait();
  EXPECT_TRUE(holds(bins, 4, [](int) { return count / 4; }));
  EXPECT_TRUE(holds(sums, 4, [](int) { return count / 8; }));
}

TEST_F(HardCases, StoresThatLieGigabytesApartAreNoNeighbours) {
  constexpr std::size_t plane = std::size_t{1} << 30, count = 4096;
  int* planes = sycl::malloc_device<int>(plane + 2 * count, queue);
  if (!planes) GTEST_SKIP() << "the device has less than 4 GiB";
  int *near = filled<int>(2 * count, 0), *far = filled<int>(2 * count, 0);
  queue.copy(near, planes, 2 * count);
  queue.copy(far, planes + plane, 2 * count);
  queue.parallel_for(count, [=](std::size_t i) {
    planes[2 * i] = 1;
    planes[plane + 2 * i + 1] = 2;
  });
  queue.copy(planes, near, 2 * count);
  queue.copy(planes + plane, far, 2 * count).wait();
  sycl::free(planes, queue);
  EXPECT_TRUE(holds(near, 2 * count, [](std::size_t i) { return i % 2 == 0 ? 1 : 0; }));
  EXPECT_TRUE(holds(far, 2 * count, [](std::size_t i) { return i % 2 == 0 ? 0 : 2; }));
}

TEST_F(HardCases, AReducerMayBeChosenAtRunTime) {
  constexpr std::size_t count = 1 << 21, items = 1 << 16;
  const int* ones = filled<int>(count, 1);
  int *kinds = filled<int>(items, 0), *sums = filled<int>(3, 0);
  for (std::size_t i = 0; i < items; ++i) kinds[i] = i % 4;
  const sycl::plus<> plus;
  queue
      .parallel_for(sycl::range(items), sycl::reduction(sums, plus),
                    sycl::reduction(sums + 1, plus), sycl::reduction(sums + 2, plus),
                    [=](sycl::id<1> i, auto& first, auto& second, auto& rest) {
                      auto& sum = kinds[i] == 0 ? first : kinds[i] == 1 ? second : rest;
                      for (std::size_t j = i; j < count; j += items) sum += ones[j];
                    })
      .wait();
  EXPECT_TRUE(holds(sums, 3, [](std::size_t kind) { return kind < 2 ? count / 4 : count / 2; }));
}

TEST_F(HardCases, AClampHoldsBehindATestThatTheFirstLaneFails) {
  constexpr int count = 4096;
  int *in = filled<int>(count + 8, 0), *out = filled<int>(count, -1);
  for (int i = 0; i < count + 8; ++i) in[i] = i;
  queue
      .parallel_for(count,
                    [=](sycl::id<1> id) {
                      const int i = id, next = i + 1;
                      if ((next & 1) == 0) out[i] = in[sycl::min(next + 1, count)];
                    })
      .wait();
  EXPECT_TRUE(holds(out, count, [&](int i) { return i % 2 == 0 ? -1 : std::min(i + 2, +count); }));
}

TEST_F(HardCases, IndicesThatRiseTogetherMayWrapApart) {
  constexpr unsigned count = 4096;
  const unsigned* shifts = filled<unsigned>(1, 1003);
  int* out = filled<int>(count, -1);
  queue.parallel_for(count, [=](sycl::id<1> id) {
    const unsigned i = id;
    out[i] = i - shifts[0] < i + 5;
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count, [](unsigned i) { return i >= 1003; }));
}

TEST_F(HardCases, ManyShortCopiesEachMoveTheirBytes) {
  constexpr int items = 64, copies = 32, length = 23, count = items * copies * length;
  auto* in = filled<std::uint8_t>(items + copies + length, 0);
  auto* out = filled<std::uint8_t>(count, 0);
  queue.parallel_for(items + copies + length, [=](sycl::id<1> i) { in[i] = i; }).wait();
  queue.parallel_for(items, [=](sycl::id<1> i) {
#pragma unroll
    for (int k = 0; k < copies; ++k)
      std::memcpy(&out[(i * copies + k) * length], &in[i + k], length);
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count,
                    [](int i) { return i / length / copies + i / length % copies + i % length; }));
}

TEST_F(HardCases, AnUnsignedCounterMayPassTheSignBit) {
  constexpr std::size_t count = 1 << 20, items = 1024, first = 0x7fffff00;
  auto* out = filled<std::uint64_t>(count, 0);
  queue.parallel_for(items, [=](sycl::item<1> item) {
    for (unsigned i = first + item.get_id(0); i < first + count; i += item.get_range(0))
      out[i - first] = i;
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count, [](std::size_t i) { return first + i; }));
}

TEST_F(HardCases, QuotientsOfNegativeIndicesRoundTowardsZero) {
  constexpr int count = 4096;
  int* out = filled<int>(count, 0);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = (int(i) - 3000) / 100; }).wait();
  EXPECT_TRUE(holds(out, count, [](int i) { return (i - 3000) / 100; }));
}

TEST_F(HardCases, ADivisorMayFollowTheIndexToo) {
  constexpr unsigned count = 4096;
  unsigned* out = filled<unsigned>(count, 0);
  queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = unsigned(i + 90000) / unsigned(i + 50); })
      .wait();
  EXPECT_TRUE(holds(out, count, [](unsigned i) { return (i + 90000) / (i + 50); }));
}

TEST_F(HardCases, AClampHoldsInTheLastRoundOfALoop) {
  constexpr int count = 4096, radius = 257;
  int *in = filled<int>(count + 1, 1), *out = filled<int>(count, 0);
  in[count] = 1000;
  queue.parallel_for(count, [=](sycl::id<1> i) {
    int sum = 0;
    for (int offset = 0; offset <= radius; ++offset)
      sum += in[sycl::min(int(i) + offset, count - 1)];
    out[i] = sum;
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count, [](int) { return radius + 1; }));
}

TEST_F(HardCases, ADivisionThatNoWorkItemReachesDoesNotRun) {
  constexpr int count = 4096;
  const int* operands = filled<int>(2, 0);
  int* out = filled<int>(count, -1);
  queue.parallel_for(count, [=](sycl::id<1> i) {
    const int dividend = operands[0], divisor = operands[1];
    out[i] = divisor != 0 ? dividend / divisor : 5;
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count, [](int) { return 5; }));
}

TEST_F(HardCases, TheUpperPartOfAWideProductKeepsItsSign) {
  constexpr int count = 4096;
  auto *a = filled<std::int16_t>(count, -12345), *b = filled<std::int16_t>(count, 0);
  for (int i = 0; i < count; ++i) b[i] = 15 * i - 30000;
  queue.parallel_for(count, [=](std::size_t i) { a[i] = std::int64_t{a[i]} * b[i] >> 32; }).wait();
  EXPECT_TRUE(holds(a, count, [](int i) { return 15 * i > 30000 ? -1 : 0; }));
  // One factor is the same in all lanes.
  const auto* factor = filled<std::int16_t>(1, -3);
  auto* sparse = filled<std::int16_t>(7 * count, 5);
  queue
      .parallel_for(count,
                    [=](std::size_t i) { a[i] += sycl::mul_hi(int{sparse[7 * i]}, int{*factor}); })
      .wait();
  EXPECT_TRUE(holds(a, count, [](int i) { return 15 * i > 30000 ? -2 : -1; }));
}

TEST_F(HardCases, AnOpeningTestOfOneIdHoldsBesideATestOfAnother) {
  int* counts = filled<int>(256, 0);
  queue
      .parallel_for(sycl::nd_range<2>({256, 2}, {128, 2}),
                    [=](sycl::nd_item<2> at) {
                      const unsigned row = at.get_global_id(0);
                      if (row >= 240 || at.get_global_id(1) >= 1) return;
                      ++counts[row];
                    })
      .wait();
  EXPECT_TRUE(holds(counts, 256, [](int row) { return row < 240; }));
}

TEST_F(HardCases, TheLanesPastTheEndOfARowDoNotDivide) {
  int *sum = filled<int>(1, 0), expected = 0;
  queue
      .parallel_for(sycl::range(2, 240), sycl::reduction(sum, sycl::plus<>()),
                    [](sycl::item<2> at, auto& total) { total += 240 / (at[1] + 1); })
      .wait();
  for (int divisor = 1; divisor <= 240; ++divisor) expected += 2 * (240 / divisor);
  EXPECT_EQ(*sum, expected);
}

TEST_F(HardCases, AnIdMayBeMultipliedIn32BitsAndUsedIn64) {
  constexpr int count = 1024;
  auto* narrow = filled<unsigned>(count, 0);
  auto* wide = filled<std::size_t>(count, 0);
  const auto gives = [&](auto multiple) {
    queue.parallel_for(count, [=](std::size_t i) { narrow[i] = multiple(i), wide[i] = ~i * 5; })
        .wait();
    return holds(narrow, count, multiple);
  };
  EXPECT_TRUE(gives([](std::size_t i) { return unsigned(i) * 3; }));
  EXPECT_TRUE(gives([](std::size_t i) { return unsigned(i * 5) ^ 1; }));
}

TEST_F(HardCases, AValueMayDependOnlyOnWhichLoopAWorkItemRan) {
  constexpr int count = 1024;
  int *in = filled<int>(count, 0), *out = filled<int>(4 * count, 0);
  for (int i = 0; i < count; ++i) in[i] = i * i % 7;
  queue
      .parallel_for(count,
                    [=](std::size_t i) {
                      const int trips = in[5] % 3 + 1;
                      int trip = 0, way = 5;
                      if (in[i] & 1) {
                        do out[(trip + 1) * count + i] = in[trip] + 1;
                        while (++trip < trips);
                      } else {
                        do out[(trip + 1) * count + i] += 3;
                        while (++trip < trips);
                        way = 16;
                      }
                      out[i] = way;
                    })
      .wait();
  EXPECT_TRUE(holds(out, count, [](int i) { return i * i % 7 & 1 ? 5 : 16; }));
}

TEST_F(HardCases, AChoiceBetweenOneAndANegativeZeroKeepsTheSign) {
  auto* a = filled<float>(2, 3);
  a[1] = -3;
  queue.parallel_for(2, [=](std::size_t i) { a[i] = a[i] > 2 ? -0.0F : 1.0F; }).wait();
  EXPECT_EQ(sycl::bit_cast<std::uint32_t>(a[0]), 0x80000000);
  EXPECT_EQ(a[1], 1);
}

TEST_F(HardCases, AValueMayComeFromAConstantTableOrFromAnArray) {
  constexpr std::size_t count = 256;
  static constexpr int table[] = {1, 2, 3, 4, 5, 6, 7, 8};
  int* data = filled<int>(count, -1);
  queue.parallel_for(count, [=](std::size_t i) { data[i] = 2 * (i & 64 ? data[i] : table[i % 8]); })
      .wait();
  EXPECT_TRUE(holds(data, count, [](std::size_t i) { return i & 64 ? -2 : 2 * table[i % 8]; }));
}

TEST_F(HardCases, AnArrayMayHoldTheAddressesOfPrivateVariables) {
  int* data = filled(256, 0);
  std::iota(data, data + 256, 0);
  queue.parallel_for(256, [=](sycl::id<1> i) {
    int own = data[i], other = -1;
    int* const choices[] = {&own, &other};
    data[i] = *choices[data[i] & 1];
  });
  queue.wait();
  EXPECT_TRUE(holds(data, 256, [](int i) { return i % 2 == 0 ? i : -1; }));
}

TEST_F(HardCases, AConstantTableMayHoldAddresses) {
  static constexpr char letters[] = "abcdef";
  static constexpr const char* words[] = {letters + 3, "xyz", letters};
  int* data = filled(9, 0);
  std::iota(data, data + 9, 0);
  queue.parallel_for(9, [=](sycl::id<1> i) { data[i] = words[data[i] / 3][data[i] % 3] - 'a'; })
      .wait();
  EXPECT_TRUE(holds(data, 9, [](int i) { return "defxyzabc"[i] - 'a'; }));
}

TEST_F(HardCases, ClangsVectorsMayBeReduced) {
  using Four = int __attribute__((vector_size(16)));
  Four* vector = filled(1, Four{1, 20, 300, 4000});
  int* sum = filled(1, 0);
  queue.single_task([=] { *sum = __builtin_reduce_add(*vector); }).wait();
  EXPECT_EQ(*sum, 4321);
}

TEST_F(HardCases, ACopyOfAnyLengthReachesLocalAndPrivateMemory) {
  constexpr std::size_t count = 64, width = 8;
  int *in = filled<int>(count * width, 3), *out = filled<int>(count, 0);
  queue.submit([&](sycl::handler& commands) {
    const sycl::local_accessor<int> local(count * width, commands);
    commands.parallel_for(sycl::nd_range<1>(count, count), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_global_id(0), length = i % width;
      int own[width] = {};
      std::copy_n(in + i * width, length, &local[i * width]);
      std::copy_n(&local[i * width], length, own);
      for (const int value : own) out[i] += value;
    });
  });
  queue.wait();
  EXPECT_TRUE(holds(out, count, [](std::size_t i) { return 3 * (i % width); }));
}

TEST_F(HardCases, IntegersOf128BitsAreDividedAndConverted) {
  struct Results {
    __uint128_t remainder, from_float;
    __int128 quotient, from_double;
    float of_unsigned;
    double of_signed;
  };
  const auto compute = [](__uint128_t value) {
    const auto negative = -static_cast<__int128>(value >> 1);
    return Results{value % 0xffffffffffffffc5,
                   static_cast<__uint128_t>(static_cast<float>(value >> 1)),
                   negative / static_cast<__int128>(value >> 70 | 1),
                   static_cast<__int128>(static_cast<double>(negative) / 2),
                   static_cast<float>(value),
                   static_cast<double>(negative)};
  };
  // Just above a tie between two floats, and between two doubles, by the lowest bit alone.
  const auto input = [](std::size_t i) {
    const __uint128_t tie = __uint128_t{1} << 127 | __uint128_t{1} << (i % 2 ? 103 : 74);
    return tie >> i / 2 | 2;
  };
  constexpr std::size_t count = 256;
  Results* results = filled<Results>(count, {});
  queue.parallel_for(count, [=](std::size_t i) { results[i] = compute(input(i)); }).wait();
  const auto members = [](const Results& r) {
    return std::tie(r.remainder, r.from_float, r.quotient, r.from_double, r.of_unsigned,
                    r.of_signed);
  };
  for (std::size_t i = 0; i < count; ++i)
    EXPECT_TRUE(members(results[i]) == members(compute(input(i)))) << i;
}

TEST_F(HardCases, AtomicSumsOfFloatsKeepDenormals) {
  constexpr float least = std::numeric_limits<float>::denorm_min(), normal = 0x1p-126F;
  constexpr std::pair<float, float> cases[] = {
      {0, 1e-40F},       {1e-40F, 0},         {1e-40F, normal},    {normal + least, -normal},
      {1e-40F, -1e-40F}, {1e-40F, 0x1p-103F}, {1e-38F, 0x1p-101F}, {1, least}};
  constexpr std::size_t count = std::size(cases);
  float *sums = filled<float>(count + 1, 0), *terms = filled<float>(count, 0);
  for (std::size_t i = 0; i < count; ++i) std::tie(sums[i], terms[i]) = cases[i];
  using Sum = sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  queue.parallel_for(count, [=](std::size_t i) { terms[i] = Sum(sums[i]).fetch_add(terms[i]); });
  queue.parallel_for(1000, [=](std::size_t) { Sum{sums[count]} -= least; }).wait();
  EXPECT_TRUE(holds(terms, count, [&](std::size_t i) { return cases[i].first; }));
  EXPECT_TRUE(holds(sums, count, [&](std::size_t i) { return cases[i].first + cases[i].second; }));
  EXPECT_EQ(sums[count], -1000 * least);
}

} // namespace
