// Recursive functions in kernels, against the same functions on the host.
#include "kernel_support.hpp"

#include <array>
#include <numeric>

namespace {

class Recursion : public KernelTest {
protected:
  static constexpr int count = 203;

  template <typename Work> testing::AssertionResult agrees_with_host(const Work& work) {
    using Result = decltype(work(0));
    Result* out = filled(count, Result());
    queue.parallel_for(count, [=](sycl::id<1> i) { out[i] = work(int(i)); }).wait();
    return holds(out, count, [&](std::size_t i) { return work(int(i)); });
  }

  int* scrambled(std::size_t size) {
    int* data = filled(size, 0);
    for (std::size_t i = 0; i < size; ++i) data[i] = int(i * 2654435761U % 1009);
    return data;
  }
};

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

TEST_F(Recursion, WorkItemsGoToDifferentDepths) {
  EXPECT_TRUE(agrees_with_host([](int i) { return fibonacci(i % 13); }));
}

unsigned chain(unsigned calls) { return calls == 1 ? 1 : 3 * chain(calls - 1) + calls; }

TEST_F(Recursion, ReachesItsBound) {
  EXPECT_TRUE(agrees_with_host([](int i) { return chain(256 - i); }));
}

bool is_odd(int n);
bool is_even(int n) { return n == 0 ? true : is_odd(n - 1); }
bool is_odd(int n) { return n == 0 ? false : is_even(n - 1); }

TEST_F(Recursion, TailCallsTakeNoStack) {
  EXPECT_TRUE(agrees_with_host([](int i) { return 2 * is_even(1000 + i) + is_odd(i / 2); }));
}

/// Reads digits in prefix notation, with functions that return different types.
struct Parser {
  const int* next;

  unsigned term(int budget) {
    const int digit = *next++;
    if (budget == 0 || digit % 4 == 0) return digit;
    if (digit % 4 == 1) return condition(budget - 1) ? term(budget - 1) : 7;
    unsigned sum = 0;
    for (int k = 0; k < 2; ++k)
      if ((digit >> k) % 3 != 0) add_to(sum, budget - 1);
    return sum;
  }
  bool condition(int budget) {
    const bool is_inverted = *next++ % 2 != 0;
    return (term(budget) % 2 != 0) != is_inverted;
  }
  void add_to(unsigned& sum, int budget) { sum = 31 * sum + term(budget); }
};

TEST_F(Recursion, FunctionsCallEachOther) {
  const int* digits = scrambled(count + 1024);
  EXPECT_TRUE(agrees_with_host([=](int i) { return Parser{digits + i}.term(i % 8); }));
}

struct Placed {
  int column;
  const Placed* above;
};

int queens(int size, int row, const Placed* above) {
  if (row == size) return 1;
  int ways = 0;
  for (int column = 0; column < size; ++column) {
    bool is_free = true;
    int distance = 1;
    for (const Placed* other = above; other; other = other->above, ++distance)
      is_free &= other->column != column && std::abs(other->column - column) != distance;
    const Placed placed{column, above};
    if (is_free) ways += queens(size, row + 1, &placed);
  }
  return ways;
}

TEST_F(Recursion, EachCallHasItsOwnVariables) {
  EXPECT_TRUE(agrees_with_host([](int i) { return queens(i % 7, 0, nullptr); }));
}

using Row = std::array<unsigned, 7>;

Row mixed(Row row, int calls) {
  if (calls == 0) return row;
  row[calls % 7] += calls;
  Row result = mixed(row, calls - 1);
  result[row[0] % 7] += 3 * row[(calls + 6) % 7];
  return result;
}

TEST_F(Recursion, PassesAndReturnsStructs) {
  EXPECT_TRUE(agrees_with_host([](int i) { return mixed({unsigned(i), 1, 2}, i % 20)[i % 7]; }));
}

TEST_F(Recursion, WritesThroughPointersThatItSaves) {
  int* data = filled(count * 64, 0);
  queue
      .parallel_for(count,
                    [=](sycl::id<1> i) {
                      const auto halve = [](const auto& self, int* first, int* last) -> void {
                        for (int* element = first; element != last; ++element) ++*element;
                        if (last - first == 1) return;
                        self(self, first, first + (last - first) / 2);
                        self(self, first + (last - first) / 2, last);
                      };
                      halve(halve, data + 64 * i, data + 64 * (i + 1));
                    })
      .wait();
  EXPECT_TRUE(holds(data, count * 64, [](std::size_t) { return 7; }));
}

bool descends(int x, int y) { return x > y; }

TEST_F(Recursion, SortsRowsOfAnyLength) {
  int* data = scrambled(count * count);
  std::vector<int> expected(data, data + count * count);
  const auto sort_row = [](int* rows, std::size_t i) {
    std::sort(rows + i * count, rows + i * count + i, descends);
  };
  for (std::size_t i = 0; i < count; ++i) sort_row(expected.data(), i);
  queue.parallel_for(count, [=](sycl::id<1> i) { sort_row(data, i); }).wait();
  EXPECT_TRUE(holds(data, count * count, [&](std::size_t i) { return expected[i]; }));
}

int median_of_medians(const int* data, int levels) {
  std::array<int, 19> values{};
  std::copy_n(data, values.size(), values.begin());
  if (levels > 0) values[levels] = median_of_medians(data + 5, levels - 1);
  std::sort(values.begin(), values.end());
  return values[9];
}

TEST_F(Recursion, OneHoldsAnother) {
  const int* data = scrambled(count + 64);
  EXPECT_TRUE(agrees_with_host([=](int i) { return median_of_medians(data + i, i % 5); }));
}

template <typename Accessor> int sum_of(const Accessor& values, int first, int last) {
  if (last - first == 1) return values[first];
  const int middle = (first + last) / 2;
  return sum_of(values, first, middle) + sum_of(values, middle, last);
}

TEST_F(Recursion, RunsBetweenBarriersAndFeedsAReduction) {
  int *out = filled(128, 0), *total = filled(1, 0);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int> tile(32, handler);
    handler.parallel_for(sycl::nd_range<1>(128, 32), sycl::reduction(total, sycl::plus<>()),
                         [=](sycl::nd_item<1> item, auto& sum) {
                           const int own = int(item.get_local_id(0));
                           tile[own] = own + 1;
                           sycl::group_barrier(item.get_group());
                           const int prefix = sum_of(tile, 0, own + 1);
                           sycl::group_barrier(item.get_group());
                           tile[31 - own] = prefix;
                           sycl::group_barrier(item.get_group());
                           out[item.get_global_id(0)] = tile[own];
                           sum += prefix;
                         });
  });
  queue.wait();
  EXPECT_TRUE(holds(out, 128, [](std::size_t i) { return (32 - i % 32) * (33 - i % 32) / 2; }));
  EXPECT_EQ(*total, std::accumulate(out, out + 128, 0));
}

TEST_F(Recursion, RunsInBothScopesOfAHierarchicalKernel) {
  int* out = filled(6 * 8, 0);
  queue.submit([&](sycl::handler& handler) {
    handler.parallel_for_work_group(sycl::range(6), sycl::range(8), [=](sycl::group<1> group) {
      const int base = fibonacci(int(group.get_group_id(0)) + 3);
      group.parallel_for_work_item([&](sycl::h_item<1> item) {
        out[item.get_global_id(0)] = 100 * base + fibonacci(int(item.get_local_id(0)));
      });
    });
  });
  queue.wait();
  EXPECT_TRUE(holds(out, 6 * 8, [](std::size_t i) {
    return 100 * fibonacci(int(i / 8) + 3) + fibonacci(int(i % 8));
  }));
}

} // namespace
