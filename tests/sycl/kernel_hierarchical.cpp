// Hierarchical kernels in the ways that matter where each work-item has a thread, as on a GPU.
#include "kernel_support.hpp"

#include <array>

namespace {

using sycl::group, sycl::h_item, sycl::range;

class SpreadGroups : public KernelTest {
protected:
  static constexpr std::size_t groups = 5, size = 48, count = groups * size;

  template <typename Kernel> void launch(const Kernel& kernel) {
    queue
        .submit([&](sycl::handler& commands) {
          commands.parallel_for_work_group(range(groups), range(size), kernel);
        })
        .wait_and_throw();
  }

  int* const out = filled(count, 0);
};

TEST_F(SpreadGroups, ShareArraysAcrossALoopOfTheGroup) {
  launch([out = out](group<1> team) {
    int tile[64];
    for (int i = size; i < 64; ++i) tile[i] = 1000;
    team.parallel_for_work_item(
        [&](h_item<1> item) { tile[item.get_local_id(0)] = item.get_global_id(0); });
    for (std::size_t half = 32; half > 0; half /= 2)
      team.parallel_for_work_item(range(half), [&](h_item<1> item) {
        tile[item.get_local_id(0)] += tile[item.get_local_id(0) + half];
      });
    out[team.get_group_id(0)] += tile[0];
  });
  EXPECT_TRUE(holds(out, groups, [](std::size_t g) { return 16000 + size * size * g + 47 * 24; }));
}

TEST_F(SpreadGroups, SeeWhatOneWorkItemAssignsAndWhatTheGroupComputes) {
  int* tickets = filled(1, 0);
  launch([out = out, tickets](group<1> team) {
    int chosen = -1, untouched = 7, unset, sum = 0, tile[size];
    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device> next(*tickets);
    const int ticket = next++;
    team.parallel_for_work_item([&](h_item<1> item) {
      const int id = item.get_local_id(0);
      tile[id] = id;
      if (id == 40) chosen = 100, unset = 200;
      if (id == 99) untouched = 0;
    });
    for (const int term : tile) sum += term;
    team.parallel_for_work_item([&](h_item<1> item) {
      out[ticket * size + item.get_local_id(0)] += chosen + untouched + unset + sum;
    });
  });
  EXPECT_EQ(*tickets, groups);
  EXPECT_TRUE(holds(out, count, [](std::size_t) { return 307 + 47 * 24; }));
}

TEST_F(SpreadGroups, KeepLargePrivateMemoryAndWorkItemsArraysApart) {
  struct Values {
    int first = 5;
    std::array<int, 160> rest;
  };
  const int* zero = filled(1, 0);
  launch([out = out, zero](group<1> team) {
    sycl::private_memory<Values> mine(team);
    team.parallel_for_work_item([&](h_item<1> item) {
      int own[160];
      for (int k = 0; k < 160; ++k) own[k] = k * item.get_global_id(0);
      for (int k = 0; k < 160; ++k) mine(item).rest[k] = own[k + *zero];
    });
    team.parallel_for_work_item([&](h_item<1> item) {
      out[item.get_global_id(0)] = mine(item).first + mine(item).rest[*zero + 3];
    });
  });
  EXPECT_TRUE(holds(out, count, [](std::size_t i) { return 5 + 3 * i; }));
}

TEST_F(SpreadGroups, RunEachLogicalWorkItemOnceOnItsPhysicalOne) {
  constexpr std::size_t rows = 9, columns = 5;
  int* seen = filled(6 * rows * columns, 0);
  queue
      .submit([&](sycl::handler& commands) {
        const sycl::local_accessor<int, 2> tile(range(rows, columns), commands);
        commands.parallel_for_work_group(range(2, 3), range(4, 8), [=](group<2> team) {
          team.parallel_for_work_item(range(rows, columns), [&](h_item<2> item) {
            tile[item.get_local_id()] = item.get_physical_local().get_linear_id();
          });
          team.parallel_for_work_item(range(rows, columns), [&](h_item<2> item) {
            const std::size_t i = item.get_local().get_linear_id();
            seen[team.get_group_linear_id() * rows * columns + i] +=
                tile[rows - 1 - item.get_local_id(0)][item.get_local_id(1)] +
                team.get_group_range(1);
          });
        });
      })
      .wait_and_throw();
  EXPECT_TRUE(holds(seen, 6 * rows * columns, [](std::size_t i) {
    return (rows - 1 - i / columns % rows) % 4 * 8 + i % columns + 3;
  }));
}

TEST_F(SpreadGroups, LeaveToOneThreadWhatCannotBeShared) {
  launch([out = out](group<1> team) {
    int sum = 0;
    team.parallel_for_work_item([&](h_item<1> item) { sum += item.get_local_id(0); });
    out[team.get_group_id(0)] += sum;
  });
  launch([out = out](group<1> team) {
    int large[20000];
    team.parallel_for_work_item([&](h_item<1> item) { large[400 * item.get_local_id(0)] = 1; });
    for (std::size_t i = 0; i < size; ++i) out[team.get_group_id(0)] += large[400 * i];
  });
  EXPECT_TRUE(holds(out, groups, [](std::size_t) { return 47 * 24 + size; }));
}

} // namespace
