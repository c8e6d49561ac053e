#include "kernel_support.hpp"

namespace {

using Barriers = KernelTest;

/// Gives each work-item its right neighbour's value.
int rotate(sycl::nd_item<1> at, const sycl::local_accessor<int>& ring, int value) {
  const std::size_t self = at.get_local_id(0);
  ring[self] = value;
  at.barrier(sycl::access::fence_space::local_space);
  value = ring[(self + 1) % at.get_local_range(0)];
  sycl::group_barrier(at.get_group());
  return value;
}

TEST_F(Barriers, WorkInNestedLoopsWhoseTripsDifferBetweenGroups) {
  for (const std::size_t size : {1, 13, 64}) {
    const std::size_t count = size * 7;
    int* results = filled(count, 0);
    queue
        .submit([&](sycl::handler& commands) {
          sycl::local_accessor<int> ring(size, commands);
          commands.parallel_for(sycl::nd_range<1>(count, size), [=](sycl::nd_item<1> at) {
            const std::size_t group = at.get_group(0), self = at.get_local_id(0);
            int value = static_cast<int>(self), own = 0;
            for (std::size_t outer = 0; outer < group; ++outer) {
              for (std::size_t inner = 0; inner <= outer; ++inner) value = rotate(at, ring, value);
              for (std::size_t k = 0; k < self % 3; ++k) own += 1000;
              if (outer == 4) break;
            }
            if (group % 2 == 1) value = rotate(at, ring, value);
            results[at.get_global_id(0)] = value + own;
          });
        })
        .wait();
    EXPECT_TRUE(holds(results, count, [&](std::size_t i) {
      const std::size_t group = i / size, self = i % size, rounds = std::min<std::size_t>(group, 5);
      return (self + rounds * (rounds + 1) / 2 + group % 2) % size + rounds * (self % 3) * 1000;
    })) << size;
  }
}

TEST_F(Barriers, ALoopMayEndOnAValueInLocalMemory) {
  int* rounds = filled(5 * 24, 0);
  queue
      .submit([&](sycl::handler& commands) {
        sycl::local_accessor<int> left(1, commands);
        commands.parallel_for(sycl::nd_range<2>({20, 6}, {4, 6}), [=](sycl::nd_item<2> at) {
          const sycl::group<2> group = at.get_group();
          if (group[0] == 3) return;
          if (group.leader()) left[0] = 1 << group[0];
          for (int round = 1;; ++round) {
            sycl::group_barrier(group);
            if (left[0] == 0) return;
            rounds[at.get_global_linear_id()] = round;
            sycl::group_barrier(group, sycl::memory_scope::device);
            if (at.get_local_linear_id() == static_cast<std::size_t>(round)) left[0] /= 2;
          }
        });
      })
      .wait();
  EXPECT_TRUE(holds(rounds, 120, [](std::size_t i) { return i / 24 == 3 ? 0 : i / 24 + 1; }));
}

TEST_F(Barriers, AllWorkItemsFinishAGridStrideLoopBeforeAnyPassesTheNext) {
  // The last round ends in the middle of a group.
  constexpr std::size_t groups = 32, size = 256, count = 5 * groups * size + 3 * size + 77;
  const int* ones = filled(count, 1);
  int* totals = filled(groups, 0);
  queue
      .submit([&](sycl::handler& commands) {
        const sycl::local_accessor<int> sums(size, commands);
        commands.parallel_for(sycl::nd_range<1>(groups * size, size), [=](sycl::nd_item<1> item) {
          const std::size_t own = size - 1 - item.get_local_id(0);
          sycl::group_barrier(item.get_group());
          int sum = 0;
          for (std::size_t i = item.get_global_id(0); i < count; i += item.get_global_range(0))
            sum += ones[i];
          sums[own] = sum;
          for (std::size_t half = size / 2; half > 0; half /= 2) {
            sycl::group_barrier(item.get_group());
            if (own < half) sums[own] += sums[own + half];
          }
          if (own == 0) totals[item.get_group(0)] = sums[0];
        });
      })
      .wait();
  EXPECT_TRUE(holds(totals, groups, [&](std::size_t group) {
    return 5 * size + (group < 3 ? size : group == 3 ? 77 : 0);
  }));
}

TEST_F(Barriers, ASubGroupBarrierOrdersItsLanes) {
  std::size_t* errors = filled<std::size_t>(90, 1);
  queue
      .submit([&](sycl::handler& commands) {
        sycl::local_accessor<std::size_t> slots(45, commands);
        commands.parallel_for(sycl::nd_range<1>(90, 45), [=](sycl::nd_item<1> at) {
          const sycl::sub_group lanes = at.get_sub_group();
          const std::size_t self = at.get_local_id(0), lane = lanes.get_local_linear_id();
          const std::size_t mirror = self - 2 * lane + lanes.get_local_linear_range() - 1;
          std::size_t error = 0;
          for (std::size_t round = 0; round <= lanes.get_group_linear_id(); ++round) {
            slots[self] = self + round;
            sycl::group_barrier(lanes);
            error |= slots[mirror] ^ (mirror + round);
            sycl::group_barrier(lanes);
          }
          errors[at.get_global_id(0)] = error;
        });
      })
      .wait();
  EXPECT_TRUE(holds(errors, 90, [](std::size_t) { return 0; }));
}

// Like Kokkos's reductions, it has no barrier before its first step.
TEST_F(Barriers, ATreeThatCountsOnLockstepAddsUpItsSubGroup) {
  if (!queue.get_device().is_gpu()) GTEST_SKIP() << "the debugger and the checker have no lockstep";
  constexpr std::size_t count = 4096;
  const int* terms = filled(count, 3);
  int* sums = filled(count / 32, 0);
  queue
      .submit([&](sycl::handler& commands) {
        const sycl::local_accessor<int> slots(256, commands);
        commands.parallel_for(sycl::nd_range<1>(count, 256), [=](sycl::nd_item<1> at) {
          const sycl::sub_group lanes = at.get_sub_group();
          const std::size_t self = at.get_local_id(0), size = lanes.get_local_linear_range();
          slots[self] = terms[at.get_global_id(0)];
          for (std::size_t stride = 1; stride < size; stride *= 2) {
            if (self % (2 * stride) == 0) slots[self] += slots[self + stride];
            sycl::group_barrier(lanes);
          }
          if (self % 32 == 0) sums[at.get_global_id(0) / 32] = slots[self] / static_cast<int>(size);
        });
      })
      .wait();
  EXPECT_TRUE(holds(sums, count / 32, [](std::size_t) { return 3; }));
}

TEST_F(Barriers, AsynchronousCopiesMoveStridedElements) {
  int* from = filled(2 * 150, 0);
  int* to = filled(2 * 100, -1);
  for (int i = 0; i < 300; ++i) from[i] = i;
  queue
      .submit([&](sycl::handler& commands) {
        sycl::local_accessor<int> tile(50, commands);
        commands.parallel_for(sycl::nd_range<1>(22, 11), [=](sycl::nd_item<1> at) {
          const sycl::decorated_local_ptr<int> local(tile);
          const sycl::decorated_global_ptr<const int> source(from + at.get_group(0) * 150);
          at.wait_for(at.async_work_group_copy(local, source, 50, 3));
          if (at.get_group().leader()) local[49] = -2;
          at.barrier();
          at.get_group()
              .async_work_group_copy(sycl::global_ptr<int>(to) + at.get_group(0) * 100,
                                     sycl::local_ptr<int>(tile), 50, 2)
              .wait();
        });
      })
      .wait();
  EXPECT_TRUE(holds(to, 200, [](int i) {
    return i % 2 == 1 ? -1 : i % 100 == 98 ? -2 : i / 2 * 3;
  }));
}

using PrivateArrays = KernelTest;

/// Keeps the whole array alive, by reading it in an order that depends on `seed`.
template <typename Pause> unsigned walk(unsigned seed, const Pause& pause) {
  constexpr unsigned length = 4096;
  unsigned table[length];
  for (unsigned i = 0; i < length; ++i) table[i] = i * 2654435761U + seed;
  pause();
  for (int step = 0; step < 9; ++step) seed += table[seed % length]++;
  return seed;
}

TEST_F(PrivateArrays, LargeOnesFitInARangeKernel) {
  unsigned* results = filled(67, 0U);
  queue.parallel_for(sycl::range(67), [=](unsigned i) { results[i] = walk(i, [] {}); }).wait();
  EXPECT_TRUE(holds(results, 67, [](unsigned i) { return walk(i, [] {}); }));
}

TEST_F(PrivateArrays, LargeOnesLastAcrossABarrier) {
  // An OpenCL driver has a limit on the private memory of a whole group.
  const std::size_t group = queue.get_backend() == sycl::backend::opencl ? 256 : 1024;
  unsigned* results = filled(2048, 0U);
  queue
      .parallel_for(sycl::nd_range<1>(2048, group),
                    [=](sycl::nd_item<1> at) {
                      const auto i = static_cast<unsigned>(at.get_global_id(0));
                      results[i] = walk(i, [&] { at.barrier(); });
                    })
      .wait();
  EXPECT_TRUE(holds(results, 2048, [](unsigned i) { return walk(i, [] {}); }));
}

TEST_F(PrivateArrays, AnAddressThatLastsAcrossABarrierStillLeadsIntoThem) {
  constexpr std::size_t count = 128;
  unsigned* data = filled(count, 0U);
  for (std::size_t i = 0; i < count; ++i) data[i] = i % 7;
  queue
      .parallel_for(sycl::nd_range<1>(count, 32),
                    [=](sycl::nd_item<1> at) {
                      unsigned own[40], &value = data[at.get_global_id(0)];
                      unsigned* const place = own + value % 40;
                      *place = 1;
                      at.barrier();
                      std::memset(own, 0, sizeof own);
                      *place = 9;
                      value = own[4];
                    })
      .wait();
  EXPECT_TRUE(holds(data, count, [](std::size_t i) { return i % 7 == 4 ? 9 : 0; }));
}

} // namespace
