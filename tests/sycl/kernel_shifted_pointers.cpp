// A pointer such as `slab - first`, which is indexed by global numbers, may lie anywhere.
#include "kernel_support.hpp"

#include <cstdint>
#include <numeric>

namespace {

using sycl::usm::alloc;

/// Shows whether a store to an element is seen through the slab's own pointer.
template <std::size_t padding> struct Bump {
  void operator()(int& element, long i) const {
    element = slab[i] + 1;
    seen[i] = slab[i];
  }

  int *slab, *seen;
  std::array<long, padding> unused;
};

class ShiftedPointers : public KernelTest {
protected:
  static constexpr long count = 960;

  /// `launch(global, first, bump)` must call `bump(global[first + i], i)` once for each i.
  template <typename Index = long, typename Launch> void check(const Launch& launch) {
    for (const alloc kind : {alloc::shared, alloc::device, alloc::host}) {
      // A large block is far from the others on a CPU.
      const std::array<int*, 4> blocks{
          sycl::malloc<int>(count, queue, kind), sycl::malloc<int>(count, queue, kind),
          sycl::malloc<int>(count, queue, kind), sycl::malloc<int>(1 << 20, queue, kind)};
      int* const slab = blocks[1];
      const auto at = [](const int* place) { return std::intptr_t(place); };
      check<Index, 1>(slab, kind, launch, {at(blocks[0]), at(blocks[2]), at(seen_)});
      check<Index, 2>(slab, kind, launch,
                      {at(blocks[3]), at(blocks[3] + 5), 0, 4, at(slab) + (1L << 36)});
      check<Index, 3>(slab, kind, launch,
                      {at(blocks[2] + count / 2), at(blocks[0] + count), at(slab), at(slab - 1)});
      for (int* block : blocks) sycl::free(block, queue);
    }
  }

  /// The global numbers of the slab's elements, backwards.
  template <typename Index> const Index* numbers_from(Index first) {
    auto* numbers = reinterpret_cast<Index*>(table_);
    for (long i = 0; i < count; ++i) numbers[i] = first + (count - 1 - i);
    return numbers;
  }

private:
  /// A launch is compiled for all its facts only if it is the first with a closure of its size.
  template <typename Index, std::size_t padding, typename Launch>
  void check(int* slab, alloc kind, const Launch& launch,
             const std::vector<std::intptr_t>& landings) {
    for (const std::intptr_t landing : landings) {
      const long first = (std::intptr_t(slab) - landing) / long{sizeof(int)};
      if (long(Index(first)) != first || long(Index(first + count)) != first + count) continue;
      SCOPED_TRACE(testing::Message() << "kind " << int(kind) << ", shift " << first);
      std::vector<int> values(count);
      std::iota(values.begin(), values.end(), 0);
      if (kind == alloc::device)
        queue.copy(values.data(), slab, count).wait();
      else
        std::copy(values.begin(), values.end(), slab);
      std::fill_n(seen_, count, 0);
      launch(reinterpret_cast<int*>(landing), Index(first), Bump<padding>{slab, seen_, {}});
      queue.copy(slab, values.data(), count).wait();
      EXPECT_TRUE(holds(values.data(), count, [](long i) { return i + 1; }));
      EXPECT_TRUE(holds(seen_, count, [](long i) { return i + 1; }));
    }
  }

  int* const seen_ = filled(count, 0);
  long* const table_ = filled(count, 0L);
};

TEST_F(ShiftedPointers, IndexMayHaveAnyType) {
  const auto launch = [&](int* global, auto first, auto bump) {
    using Index = decltype(first);
    queue.parallel_for(count, [=](std::size_t i) { bump(global[first + Index(i)], i); });
  };
  check<int>(launch);
  check<unsigned>(launch);
  check<std::size_t>(launch);
}

TEST_F(ShiftedPointers, ArrayMayHaveLowerBoundsInEachDimension) {
  check([&](int* global, long first, auto bump) {
    const std::array<long, 3> low{first / 96, first % 96 / 12, first % 12};
    queue.parallel_for(sycl::range(10, 8, 12), [=](sycl::item<3> at) {
      const long z = low[0] + at[0], y = low[1] + at[1], x = low[2] + at[2];
      bump(global[(z * 8 + y) * 12 + x], at.get_linear_id());
    });
  });
}

TEST_F(ShiftedPointers, OnlySomeWorkItemsMayChooseThem) {
  check([&](int* global, long first, auto bump) {
    queue.parallel_for(count, [=](std::size_t i) {
      if (global == nullptr && first == 0) return; // Keeps the choice one of values.
      const auto chosen = [&](auto rarely, auto mostly) { return i % 7 == 0 ? rarely : mostly; };
      bump(chosen(global, bump.slab)[chosen(first, 0L) + i], i);
    });
  });
}

TEST_F(ShiftedPointers, RangeMayBeRoundedUp) {
  check([&](int* global, long first, auto bump) {
    queue.parallel_for(sycl::nd_range<1>(4096, 64), [=](sycl::nd_item<1> item) {
      const long i = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
      if (i < count) bump(global[first + i], i);
    });
  });
}

TEST_F(ShiftedPointers, RangeMayCoverOtherSlabsToo) {
  check<int>([&](int* global, int first, auto bump) {
    const int lowest = first - 5 * count;
    queue.parallel_for(6 * count, [=](std::size_t i) {
      if (const int number = lowest + int(i); number >= first) bump(global[number], number - first);
    });
  });
}

TEST_F(ShiftedPointers, LoopsMayRunFromFirstToLast) {
  check([&](int* global, long first, auto bump) {
    queue.parallel_for(32, [=, last = first + count](std::size_t i) {
      for (long number = first + i; number < last; number += 32)
        bump(global[number], number - first);
    });
  });
  check([&](int* global, long first, auto bump) {
    queue.single_task([=, last = first + count] {
      long i = 0;
      for (int* next = global + first; next != global + last; ++next) bump(*next, i++);
    });
  });
}

TEST_F(ShiftedPointers, ShiftMayComeFromMemoryOrFromACapturedArray) {
  check([&](int* global, long first, auto bump) {
    const long* lowest = numbers_from(first) + count - 1;
    queue.parallel_for(count, [=](std::size_t i) { bump(global[*lowest + i], i); });
  });
  check([&](int* global, long first, auto bump) {
    const std::array<long, 3> firsts{0, first, 0};
    queue.parallel_for(count, [=, rank = 1](std::size_t i) { bump(global[firsts[rank] + i], i); });
  });
}

TEST_F(ShiftedPointers, IndicesMayComeFromMemory) {
  const auto launch = [&](int* global, auto first, auto bump) {
    queue.parallel_for(count, [=, numbers = numbers_from(first)](std::size_t i) {
      bump(global[numbers[i]], count - 1 - i);
    });
  };
  check<int>(launch);
  check<long>(launch);
}

TEST_F(ShiftedPointers, RowsOfASparseMatrixMayHoldGlobalColumns) {
  int* starts = filled(count / 8 + 1, 0);
  for (int row = 0; row <= count / 8; ++row) starts[row] = 8 * row;
  check([&](int* global, long first, auto bump) {
    queue.parallel_for(count / 8, [=, columns = numbers_from(first)](std::size_t row) {
      for (int j = starts[row]; j < starts[row + 1]; ++j) bump(global[columns[j]], count - 1 - j);
    });
  });
}

TEST_F(ShiftedPointers, PointerMayBeRebuiltFromAnInteger) {
  check([&](int* global, long first, auto bump) {
    queue.parallel_for(count, [=, address = std::uintptr_t(global)](std::size_t i) {
      bump(*reinterpret_cast<int*>(address + sizeof(int) * (first + i)), i);
    });
  });
}

TEST_F(ShiftedPointers, OnePointerMayReachTwoAllocations) {
  int *a = filled(count, 1), *b = filled(count, 10), *seen = filled(count, 0);
  const long distance = (std::intptr_t(b) - std::intptr_t(a)) / long{sizeof(int)};
  queue
      .parallel_for(count,
                    [=](std::size_t i) {
                      a[i + distance] = a[i] + b[i];
                      seen[i] = b[i];
                    })
      .wait();
  EXPECT_TRUE(holds(seen, count, [](long) { return 11; }));
}

TEST_F(ShiftedPointers, PointerMayLieInTheHostMemoryOfABuffer) {
  std::vector<int> own(count, 0);
  sycl::buffer lent(own.data(), sycl::range(own.size()), {sycl::property::buffer::use_host_ptr()});
  int* slab = filled(count, 1);
  const long first = (std::intptr_t(slab) - std::intptr_t(own.data())) / long{sizeof(int)};
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor seen(lent, group);
    group.parallel_for(count, [=, global = own.data()](std::size_t i) {
      global[first + i] = slab[i] + 1;
      seen[i] = slab[i];
    });
  });
  EXPECT_TRUE(holds(&sycl::host_accessor(lent)[0], count, [](long) { return 2; }));
}

} // namespace
