#include "kernel_support.hpp"

namespace {

using Atomics = KernelTest;
using sycl::memory_order;
using sycl::memory_scope;

template <memory_order Order = memory_order::relaxed, memory_scope Scope = memory_scope::device,
          typename T>
sycl::atomic_ref<T, Order, Scope> atomically(T& object) {
  return sycl::atomic_ref<T, Order, Scope>(object);
}

constexpr int count = 1009;

template <typename T> void update_numbers(T* cells, int i) {
  atomically(cells[0]) += 2;
  atomically<memory_order::acq_rel>(cells[1]).fetch_sub(1);
  atomically(cells[2]).fetch_min(static_cast<T>(i) + 7);
  atomically<memory_order::seq_cst>(cells[3]).fetch_max(static_cast<T>(i) + 5000);
  T seen = atomically(cells[4]);
  while (!atomically(cells[4]).compare_exchange_weak(seen, seen + 3)) continue;
}

template <typename T> void expect_updated(const T* cells) {
  EXPECT_EQ(std::vector<T>(cells, cells + 5),
            (std::vector<T>{2000 + 2 * count, 2000 - count, 7, 4999 + count, 2000 + 3 * count}));
}

TEST_F(Atomics, NoUpdateOfANumberIsLost) {
  int* ints = filled(5, 2000);
  auto* longs = filled<unsigned long>(5, 2000);
  float* floats = filled(5, 2000.0F);
  double* doubles = filled(5, 2000.0);
  queue
      .parallel_for(sycl::range(count),
                    [=](int i) {
                      update_numbers(ints, i);
                      update_numbers(longs, i);
                      update_numbers(floats, i);
                      update_numbers(doubles, i);
                    })
      .wait();
  expect_updated(ints);
  expect_updated(longs);
  expect_updated(floats);
  expect_updated(doubles);
}

TEST_F(Atomics, EachWorkItemGetsItsOwnOldValue) {
  int* claims = filled(count + 1, 0);
  int* cells = filled(2, 0);
  int** cursor = filled(1, claims);
  queue
      .parallel_for(sycl::range(count),
                    [=](int i) {
                      atomically(claims[atomically(cells[0])++]) ^= 1;
                      atomically(*atomically(*cursor)++) |= 2;
                      atomically(claims[atomically(cells[1]).exchange(i + 1)]) += 4;
                    })
      .wait();
  claims[cells[1]] += 4;
  EXPECT_TRUE(holds(claims, count + 1, [](int i) { return i < count ? 7 : 4; }));
}

TEST_F(Atomics, ALocalHistogramMergesThroughTheLegacyClass) {
  unsigned* bins = filled(5, 0U);
  queue
      .submit([&](sycl::handler& commands) {
        sycl::local_accessor<unsigned> local(5, commands);
        commands.parallel_for(sycl::nd_range<1>(35 * 20, 35), [=](sycl::nd_item<1> at) {
          const std::size_t self = at.get_local_id(0);
          if (self < 5)
            atomically(local[self]).store(0, memory_order::release, memory_scope::work_group);
          at.barrier();
          atomically<memory_order::relaxed, memory_scope::work_group>(local[self % 5]) += self % 5;
          sycl::atomic_fence(memory_order::acq_rel, memory_scope::work_group);
          at.barrier();
          if (self < 5)
            sycl::atomic_fetch_add(sycl::atomic<unsigned>(sycl::global_ptr<unsigned>(bins + self)),
                                   local[self]);
        });
      })
      .wait();
  EXPECT_TRUE(holds(bins, 5, [](std::size_t i) { return i * 140; }));
}

TEST_F(Atomics, OrdersAndScopesMayBeChosenAtRunTime) {
  int* total = filled(1, 0);
  for (const memory_order order :
       {memory_order::relaxed, memory_order::release, memory_order::seq_cst})
    for (const memory_scope scope : {memory_scope::device, memory_scope::system})
      queue.parallel_for(sycl::range(100), [=](int) {
        sycl::atomic_fence(order, scope);
        atomically(*total).fetch_add(1, order, scope);
      });
  queue.wait();
  EXPECT_EQ(*total, 600);
}

TEST_F(Atomics, ACounterHandsOutEachSlotOnce) {
  int* counter = filled(1, 0);
  int* owners = filled(2 * count, 0);
  queue
      .parallel_for(sycl::range(count),
                    [=](int i) {
                      if (i % 5 == 0) return;
                      const int first = atomically(*counter).fetch_add(i % 3);
                      for (int slot = 0; slot < i % 3; ++slot) ++owners[first + slot];
                    })
      .wait();
  int wanted = 0;
  for (int i = 0; i < count; ++i) wanted += i % 5 == 0 ? 0 : i % 3;
  EXPECT_EQ(*counter, wanted);
  EXPECT_TRUE(holds(owners, 2 * count, [&](int i) { return i < wanted; }));
}

TEST_F(Atomics, OrderedFloatsAreAddedOneByOne) {
  float* total = filled(1, 0.0F);
  queue
      .parallel_for(sycl::range(50'000),
                    [=](int) { atomically(*total).fetch_add(0.1F, sycl::memory_order::acq_rel); })
      .wait();
  float serial = 0;
  for (int i = 0; i < 50'000; ++i) serial += 0.1F;
  EXPECT_EQ(*total, serial);
}

TEST_F(Atomics, UpdatesLandOnBothSidesOfThePointer) {
  constexpr int half = 10'000, rounds = 30;
  int* middle = filled(2 * half, 1) + half;
  float* most = filled(2, -5.0F);
  queue
      .parallel_for(sycl::range(2 * half * rounds),
                    [=](int i) {
                      atomically(middle[i % (2 * half) - half]) -= 2;
                      atomically(most[i % 2]).fetch_max(i % 2 == 0 ? i : -9.0F);
                    })
      .wait();
  EXPECT_TRUE(holds(middle - half, 2 * half, [](int) { return 1 - 2 * rounds; }));
  EXPECT_EQ(most[0], 2 * half * rounds - 2);
  EXPECT_EQ(most[1], -5);
}

TEST_F(Atomics, AGroupSeesItsUpdatesAfterABarrier) {
  int* cells = filled(2, 0);
  int* alias = cells;
  queue
      .parallel_for(sycl::nd_range<1>(64, 64),
                    [=](sycl::nd_item<1> item) {
                      atomically(cells[0]) += 1;
                      sycl::group_barrier(item.get_group());
                      if (item.get_group().leader()) alias[1] = alias[0];
                    })
      .wait();
  EXPECT_EQ(cells[1], 64);
}

TEST_F(Atomics, WorkOnTheHost) {
  int value = 12, expected = 0;
  EXPECT_EQ(atomically(value) &= 6, 4);
  EXPECT_EQ(--atomically(value), 3);
  EXPECT_FALSE(atomically(value).compare_exchange_strong(expected, 9));
  EXPECT_EQ(expected, 3);
}

TEST_F(Atomics, LetATinyKernelWaitForTheThreadThatSubmitsIt) {
  if (!queue.get_device().has(sycl::aspect::usm_atomic_shared_allocations)) GTEST_SKIP();
  int* flag = filled(1, 0);
  queue.single_task([=] {
    const auto shared = atomically<memory_order::seq_cst, memory_scope::system>(*flag);
    while (shared == 0) continue;
    ++shared;
  });
  atomically<memory_order::seq_cst, memory_scope::system>(*flag) = 1;
  queue.wait();
  EXPECT_EQ(*flag, 2);
}

} // namespace
