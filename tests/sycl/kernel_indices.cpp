#include "kernel_support.hpp"

namespace {

using sycl::id;
using sycl::range;

TEST(Index, OperatorsWorkOnEachDimension) {
  id<2> index(6, 9);
  EXPECT_TRUE(index + range(1, 2) == id(7, 11));
  EXPECT_TRUE(20 - index % 4 == id(18, 19));
  EXPECT_TRUE((index < 7) == id(1, 0));
  const id<2> before = index++;
  index <<= 1;
  EXPECT_TRUE(before == id(6, 9));
  EXPECT_TRUE(index == id(14, 20));
  EXPECT_EQ((range(2, 3, 4) * 2).size(), 192U);
}

TEST(Index, OneDimensionActsAsAnInteger) {
  const id<1> index = 3;
  const int values[] = {0, 10, 20, 30, 40};
  EXPECT_EQ(values[index + 1], 40);
  EXPECT_EQ(index * 0.5F, 1.5F);
  EXPECT_TRUE(index == 3 && 4 != index);
}

class Ranges : public KernelTest {
protected:
  template <int Dimensions> void expect_one_visit_each(range<Dimensions> extent) {
    const std::size_t count = extent.size(), guard = 64;
    int* visits = filled(count + guard, 0);
    queue.parallel_for(extent, [=](sycl::item<Dimensions> at) { ++visits[at.get_linear_id()]; })
        .wait();
    EXPECT_TRUE(holds(visits, count + guard, [&](std::size_t i) { return i < count; })) << count;
  }
};

TEST_F(Ranges, EmptyPrimeAndTallOnesVisitEachIndexOnce) {
  for (const std::size_t count : {0, 1, 7, 100003}) expect_one_visit_each(range(count));
  for (const range<2> extent : {range(0, 5), range(5, 0), range(31, 37), range(70001, 3)})
    expect_one_visit_each(extent);
  for (const range<3> extent :
       {range(3, 0, 2), range(5, 7, 11), range(66000, 1, 2), range(2, 66000, 1)})
    expect_one_visit_each(extent);
}

TEST_F(Ranges, KernelsTakeAnIdAnItemOrAnInteger) {
  int* sums = filled(19, 0);
  queue.parallel_for(range(19), [=](id<1> i) { sums[i] += 1; });
  queue.parallel_for(range(19), [=](auto i) { sums[i] += static_cast<int>(i.get_range(0)); });
  queue.parallel_for(range(19), [=](sycl::item<1, false> i) { sums[i] += 100; });
  queue.parallel_for(range(19), [=](int i) { sums[i] += i; }).wait();
  EXPECT_TRUE(holds(sums, 19, [](std::size_t i) { return 120 + i; }));
}

TEST_F(Ranges, AnOffsetMovesIdsButNotLinearIds) {
  std::size_t* codes = filled<std::size_t>(24, 0);
  queue.submit([&](sycl::handler& group) {
    group.parallel_for(range(3, 4), id(10, 20),
                       [=](sycl::item<2> at) { codes[at.get_linear_id()] = at[0] * 100 + at[1]; });
  });
  queue
      .parallel_for(sycl::nd_range<2>({3, 4}, {1, 2}, {10, 20}),
                    [=](sycl::nd_item<2> at) {
                      codes[12 + at.get_global_linear_id()] =
                          at.get_global_id(0) * 100 + at.get_global_id()[1];
                    })
      .wait();
  EXPECT_TRUE(holds(codes, 24, [](std::size_t i) { return (10 + i % 12 / 4) * 100 + 20 + i % 4; }));
}

TEST_F(Ranges, AnNdItemsIdsAgreeWithEachOther) {
  const range<3> global(4, 9, 10), local(2, 3, 5);
  std::size_t* codes = filled<std::size_t>(global.size(), 0);
  queue
      .parallel_for(
          sycl::nd_range(global, local),
          [=](sycl::nd_item<3> at) {
            const sycl::group<3> group = at.get_group();
            const sycl::sub_group lanes = at.get_sub_group();
            bool agree =
                at.get_nd_range() == sycl::nd_range(global, local) &&
                group.get_group_range() == global / local &&
                lanes.get_group_id() * lanes.get_max_local_range() + lanes.get_local_id() ==
                    at.get_local_linear_id();
            for (int d = 0; d < 3; ++d)
              agree &= group[d] * at.get_local_range(d) + at.get_local_id(d) == at.get_global_id(d);
            codes[at.get_global_linear_id()] =
                agree ? 1 + group.get_group_linear_id() * 100 + group.get_local_linear_id() : 0;
          })
      .wait();
  EXPECT_TRUE(holds(codes, global.size(), [](std::size_t i) {
    const std::size_t z = i / 90, y = i / 10 % 9, x = i % 10;
    return 1 + ((z / 2 * 3 + y / 3) * 2 + x / 5) * 100 + (z % 2 * 3 + y % 3) * 5 + x % 5;
  }));
}

using Hierarchical = KernelTest;

TEST_F(Hierarchical, GroupCodeRunsOnceAndPrivateMemoryLasts) {
  int* results = filled(6 * 12, 0);
  int* runs = filled(6, 0);
  queue
      .submit([&](sycl::handler& commands) {
        commands.parallel_for_work_group(range(2, 3), range(3, 4), [=](sycl::group<2> group) {
          int shared[12];
          sycl::private_memory<int, 2> turns(group);
          ++runs[group.get_group_linear_id()];
          group.parallel_for_work_item([&](sycl::h_item<2> at) {
            shared[at.get_local().get_linear_id()] =
                static_cast<int>(at.get_global().get_linear_id());
            turns(at) = 0;
          });
          group.parallel_for_work_item(range(6, 5), [&](sycl::h_item<2> at) { ++turns(at); });
          group.parallel_for_work_item([&](sycl::h_item<2> at) {
            const std::size_t self = at.get_local().get_linear_id();
            results[shared[self]] = shared[11 - self] * 10 + turns(at);
          });
        });
      })
      .wait();
  EXPECT_TRUE(holds(runs, 6, [](std::size_t) { return 1; }));
  EXPECT_TRUE(holds(results, 72, [](std::size_t i) {
    const std::size_t y = i / 12, x = i % 12;
    const std::size_t mirrored = (y / 3 * 3 + 2 - y % 3) * 12 + x / 4 * 4 + 3 - x % 4;
    return mirrored * 10 + (x % 4 == 0 ? 4 : 2);
  }));
}

TEST_F(Hierarchical, ACopyOfAGroupOutlivesItsKernel) {
  auto* copies = sycl::malloc_shared<sycl::group<2>>(6, queue);
  queue
      .submit([&](sycl::handler& handler) {
        handler.parallel_for_work_group(
            sycl::range(2, 3), sycl::range(4, 5),
            [=](sycl::group<2> g) { new (copies + g.get_group_linear_id()) sycl::group<2>(g); });
      })
      .wait();
  EXPECT_EQ(copies[5].get_group_id(), sycl::id(1, 2));
  EXPECT_EQ(copies[5].get_global_range(), sycl::range(8, 15));
  EXPECT_TRUE(copies[4] == copies[4] && copies[4] != copies[5]);
  sycl::free(copies, queue);
}

TEST_F(Hierarchical, GroupsHaveOneWorkItemByDefault) {
  int* sizes = filled(5, 0);
  queue
      .submit([&](sycl::handler& commands) {
        commands.parallel_for_work_group(range(5), [=](sycl::group<1> group) {
          group.parallel_for_work_item([&](sycl::h_item<1> at) {
            sizes[at.get_global_id(0)] += static_cast<int>(at.get_local_range(0));
          });
        });
      })
      .wait();
  EXPECT_TRUE(holds(sizes, 5, [](std::size_t) { return 1; }));
}

} // namespace
