#include "kernel_support.hpp"

namespace {

using Reductions = KernelTest;
using sycl::id;
using sycl::range;
using sycl::reduction;
constexpr sycl::property::reduction::initialize_to_identity fresh;

static_assert(sycl::known_identity_v<sycl::minimum<>, short> == 32767);
static_assert(sycl::known_identity_v<sycl::maximum<float>, float> ==
              -std::numeric_limits<float>::infinity());
static_assert(sycl::known_identity_v<sycl::bit_and<>, unsigned char> == 255);
static_assert(!sycl::has_known_identity_v<sycl::bit_or<>, float>);

struct Best {
  int score;
  std::size_t place;
};

constexpr auto better = [](const Best& x, const Best& y) {
  return y.score > x.score || (y.score == x.score && y.place < x.place) ? y : x;
};

int score_of(std::size_t i) { return static_cast<int>((i * 7919 + 13) % 1009); }

TEST_F(Reductions, SeveralAtOnceIncludeTheOriginalValues) {
  for (const std::size_t count : {0, 1, 13, 100003}) {
    auto* sum = filled<long>(1, 5);
    float* least = filled(1, 500.0F);
    auto* bits = filled<unsigned char>(1, 1);
    bool* all = filled(1, true);
    double* product = filled(1, 3.0);
    queue
        .parallel_for(range(count), reduction(sum, sycl::plus<>()),
                      reduction(least, sycl::minimum<float>()), reduction(bits, sycl::bit_xor<>()),
                      reduction(all, sycl::logical_and<>()),
                      reduction(product, 1, std::multiplies<>()),
                      [=](id<1> i, auto& total, auto& low, auto& mixed, auto& every, auto& power) {
                        total += score_of(i);
                        low.combine(static_cast<float>(score_of(i)));
                        mixed ^= static_cast<unsigned char>(score_of(i));
                        every.combine(i != 5000);
                        if (i % 10000 == 0) power *= 2;
                      })
        .wait();
    long expected_sum = 5;
    int expected_least = 500, expected_bits = 1;
    for (std::size_t i = 0; i < count; ++i) {
      expected_sum += score_of(i);
      expected_least = std::min(expected_least, score_of(i));
      expected_bits ^= score_of(i) & 255;
    }
    EXPECT_EQ(*sum, expected_sum) << count;
    EXPECT_EQ(*least, expected_least) << count;
    EXPECT_EQ(*bits, expected_bits) << count;
    EXPECT_EQ(*all, count <= 5000) << count;
    EXPECT_EQ(*product, 3 << ((count + 9999) / 10000)) << count;
  }
}

TEST_F(Reductions, InitializeToIdentityDiscardsTheOriginalEvenForAnEmptyRange) {
  for (const int rows : {0, 301}) {
    int* total = filled(1, 99);
    queue
        .parallel_for(range(rows, 7), reduction(total, sycl::plus<>(), fresh),
                      [](sycl::item<2>, auto& count) { ++count; })
        .wait();
    EXPECT_EQ(*total, rows * 7);
  }
}

TEST_F(Reductions, AnyOperationWorksWithAndWithoutAnIdentity) {
  Best* best = filled(3, Best{-1, 77});
  queue
      .parallel_for(range(5003), reduction(best, better),
                    reduction(best + 1, Best{-5, 0}, better, fresh), reduction(best + 2, better),
                    [](id<1> i, auto& without, auto& with, auto&) {
                      without.combine({score_of(i), i});
                      with.combine(with.identity()).combine({score_of(i), i});
                    })
      .wait();
  std::size_t place = 0;
  while (score_of(place) != 1008) ++place;
  EXPECT_EQ(best[0].place, place);
  EXPECT_EQ(best[1].place, place);
  EXPECT_EQ(best[2].place, 77U);
}

TEST_F(Reductions, ASpanHoldsIndependentVariables) {
  int* bins = filled(37, 1);
  queue
      .parallel_for(range(37 * 500 + 3), reduction(sycl::span<int, 37>(bins, 37), sycl::plus<>()),
                    [](std::size_t i, auto& histogram) { histogram[i % 37] += 2; })
      .wait();
  EXPECT_TRUE(holds(bins, 37, [](std::size_t i) { return i < 3 ? 1003 : 1001; }));
}

TEST_F(Reductions, ABufferWorksInAnNdRangeKernelWithBarriers) {
  int total = 10, most = 1000;
  {
    sycl::buffer<int> totals(&total, 1), mosts(&most, 1);
    queue.submit([&](sycl::handler& group) {
      group.parallel_for(sycl::nd_range<2>({14, 15}, {7, 3}),
                         reduction(totals, group, sycl::plus<>()),
                         reduction(mosts, group, 0, sycl::maximum<>(), fresh),
                         [](sycl::nd_item<2> at, auto& sum, auto& high) {
                           sum += 1;
                           sycl::group_barrier(at.get_group());
                           if (at.get_group().leader()) sum += 1000;
                           high.combine(static_cast<int>(at.get_global_linear_id()));
                         });
    });
  }
  EXPECT_EQ(total, 10 + 210 + 10000);
  EXPECT_EQ(most, 209);
}

TEST_F(Reductions, InitializeToIdentityNeedsAnIdentity) {
  Best best{};
  EXPECT_THROW(reduction(&best, better, fresh), sycl::exception);
}

TEST_F(Reductions, ABufferMustHaveOneElement) {
  sycl::buffer<int> pair{range(2)};
  EXPECT_THROW(queue.submit([&](sycl::handler& group) { reduction(pair, group, sycl::plus<>()); }),
               sycl::exception);
}

} // namespace
