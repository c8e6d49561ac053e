// Launches that are large enough for their atomic updates to be gathered.
#include "kernel_support.hpp"

#include <thread>

namespace {

using sycl::id, sycl::range;

template <typename T> auto relaxed(T& variable) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>(variable);
}

constexpr std::size_t count = 600'007;

using GatheredUpdates = KernelTest;

TEST_F(GatheredUpdates, OfSeveralFieldsJoinAReduction) {
  struct Statistics {
    double sum;
    float largest;
    int odd;
  };
  Statistics* all = filled(3, Statistics{1, -1, 5});
  int* items = filled(1, 0);
  for (const int step : {0, 1, 2})
    queue.parallel_for(range(count), sycl::reduction(items, sycl::plus<>()), [=](id<1> i, auto& n) {
      relaxed(all[step].sum) -= static_cast<double>(i);
      relaxed(all[step].largest).fetch_max(static_cast<float>(i % 1000));
      if (i % 2 == 1) ++relaxed(all[step].odd);
      ++n;
    });
  queue.wait_and_throw();
  EXPECT_EQ(*items, 3 * count);
  for (const int step : {0, 1, 2}) {
    EXPECT_EQ(all[step].sum, 1 - count * (count - 1.0) / 2);
    EXPECT_EQ(all[step].largest, 999);
    EXPECT_EQ(all[step].odd, 5 + count / 2);
  }
}

TEST_F(GatheredUpdates, ThatNeverRunTouchNothing) {
  float* none = nullptr;
  const int* zeros = filled(count, 0);
  float* negative_zero = filled(1, -0.0F);
  queue.parallel_for(count, [=](id<1> i) {
    if (zeros[i] != 0) relaxed(*none) += 1, relaxed(*negative_zero) += 1;
  });
  queue.wait_and_throw();
  EXPECT_TRUE(std::signbit(*negative_zero));
}

TEST_F(GatheredUpdates, ReachBothSidesOfAPointerIntoAnArray) {
  float* bins = filled(101, 0.0F);
  int* places = filled(count, 0);
  for (std::size_t i = 0; i < count; ++i) places[i] = static_cast<int>(i % 101) - 50;
  float* middle = bins + 50;
  queue.parallel_for(count, [=](id<1> i) { relaxed(middle[places[i]]) += 1; }).wait_and_throw();
  EXPECT_TRUE(holds(bins, 101, [](std::size_t k) { return (count + 100 - k) / 101; }));
}

TEST_F(GatheredUpdates, OfOneAddressInASubGroupKeepTheirTerms) {
  constexpr std::size_t rows = 20'000, columns = 43;
  double* sums = filled(rows, 0.0);
  int* least = filled(rows, 99);
  queue.parallel_for(range(rows, columns), [=](id<2> at) {
    if (at[1] % 3 == 1) return;
    relaxed(sums[at[0]]) -= static_cast<double>(at[1]);
    relaxed(least[at[0]]).fetch_min(static_cast<int>(at[0] % 7 - at[1]));
  });
  queue.wait_and_throw();
  EXPECT_TRUE(holds(sums, rows, [](std::size_t) { return 287 - 42 * 43 / 2; }));
  EXPECT_TRUE(holds(least, rows, [](std::size_t row) { return static_cast<int>(row % 7) - 42; }));
}

TEST_F(GatheredUpdates, AreSeenByTheirOwnWorkItem) {
  int *counter = filled(1, 0), *missed = filled(1, 0);
  queue.parallel_for(count, [=](id<1>) {
    ++relaxed(*counter);
    if (relaxed(*counter).load() == 0) *missed = 1;
  });
  queue.wait_and_throw();
  EXPECT_EQ(*counter, count);
  EXPECT_EQ(*missed, 0);
}

TEST_F(GatheredUpdates, ReachAHostThatTheKernelWaitsFor) {
  using Polled = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::system>;
  int* counter = sycl::malloc_host<int>(2, queue);
  int* answer = counter + 1;
  *counter = *answer = 0;
  queue.parallel_for(count, [=](id<1> i) {
    ++Polled(*counter);
    while (i == 0 && Polled(*answer) == 0) continue;
  });
  while (Polled(*counter) == 0) std::this_thread::yield();
  Polled(*answer).store(1);
  queue.wait_and_throw();
  EXPECT_EQ(*counter, count);
  sycl::free(counter, queue);
}

TEST_F(GatheredUpdates, ServeLongSpansBesideOtherReductions) {
  constexpr std::size_t length = 65'536;
  int *bins = filled(length, 3), *total = filled(1, 0);
  double* highest = filled(100, 1e9);
  const auto launch = [&](std::size_t items) {
    const sycl::property::reduction::initialize_to_identity anew;
    queue.parallel_for(
        range(items), sycl::reduction(sycl::span<int, length>(bins, length), sycl::plus<>()),
        sycl::reduction(total, sycl::plus<>()),
        sycl::reduction(sycl::span<double, 100>(highest, 100), sycl::maximum<>(), anew),
        [=](id<1> i, auto& histogram, auto& n, auto& largest) {
          ++histogram[i % length], ++n;
          largest[i % 100].combine(static_cast<double>(i));
        });
    queue.wait_and_throw();
  };
  launch(10 * length);
  EXPECT_EQ(*total, 10 * length);
  EXPECT_TRUE(holds(bins, length, [](std::size_t) { return 13; }));
  EXPECT_TRUE(holds(highest, 100, [](std::size_t k) { return 655'359 - (159 - k) % 100; }));
  launch(0);
  EXPECT_TRUE(holds(highest, 100, [](std::size_t) { return -HUGE_VAL; }));
}

} // namespace
