// work_group_static, device_global, and copies of rectangles.
#include "host_errors.hpp"
#include "kernel_support.hpp"

#include <numeric>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;
using experimental::device_global;
using experimental::properties;
using experimental::work_group_static;

class GroupStatics : public KernelTest {};

work_group_static<int[64]> at_namespace_scope;

/// Each work-item leaves a value, and takes what its mirror image left in the call before.
int exchange(sycl::nd_item<1> item, int value) {
  work_group_static<int[64]> places{};
  const std::size_t i = item.get_local_id(0);
  const int found = value > 0 ? 0 : places[63 - i];
  sycl::group_barrier(item.get_group());
  places[i] = value;
  sycl::group_barrier(item.get_group());
  return found;
}

TEST_F(GroupStatics, EachGroupHasOneOfEachHoweverOftenItsFunctionIsCalled) {
  int* result = filled(256, 0);
  queue.parallel_for(sycl::nd_range<1>(256, 64), [=](sycl::nd_item<1> item) {
    static work_group_static<int> group_number;
    const std::size_t i = item.get_local_id(0);
    at_namespace_scope[i] = 1000 * static_cast<int>(i);
    if (i == 5) group_number = static_cast<int>(item.get_group(0));
    exchange(item, static_cast<int>(item.get_global_id(0)) + 1);
    result[item.get_global_id(0)] =
        exchange(item, 0) + at_namespace_scope[(i + 1) % 64] + 100000 * group_number;
  });
  queue.wait();
  EXPECT_TRUE(holds(result, 256, [](std::size_t i) {
    return (i ^ 63) + 1 + 1000 * ((i + 1) % 64) + 100000 * (i / 64);
  }));
}

TEST_F(GroupStatics, TheyAreInTheDevicesLocalMemoryAndCountTowardsIt) {
  if (std::getenv("CLIFFLESS_DEBUG")) GTEST_SKIP(); // Nothing tells its address spaces apart.
  int* is_local = filled(1, 0);
  queue.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) {
    work_group_static<int> number;
    *is_local = sycl::make_ptr<int, sycl::addrspace_local>(&number) &&
                !sycl::make_ptr<int, sycl::addrspace_global>(&number);
  });
  queue.wait();
  EXPECT_EQ(*is_local, 1);

  const auto limit = queue.get_device().get_info<sycl::info::device::local_mem_size>();
  EXPECT_TRUE(fails_with(sycl::errc::memory_allocation, "bytes of local memory", [&] {
    queue.submit([&](sycl::handler& group) {
      const sycl::local_accessor<char> rest(limit - 128, group);
      group.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
        rest[item.get_local_id(0)] = static_cast<char>(exchange(item, rest[0]));
      });
    });
  }));
}

class DeviceGlobals : public KernelTest {};

device_global<int> counter;
device_global<int[4][25], decltype(properties(experimental::device_image_scope))> table;
device_global<int> other_counter;
device_global<int> modulus;

struct Priority {
  int value;
};
using Listed = decltype(properties(experimental::host_access_read, experimental::init_mode_reset));
static_assert(std::is_same_v<Listed, decltype(properties(experimental::init_mode_reset,
                                                         experimental::host_access_read))>);
static_assert(Listed::get_property<experimental::host_access_key>() ==
              experimental::host_access_read);
static_assert(!Listed::has_property<experimental::device_image_scope_key>());
static_assert(
    properties(experimental::device_image_scope, Priority{3}).get_property<Priority>().value == 3);
static_assert(std::is_same_v<decltype(properties{}), experimental::empty_properties_t>);

template <typename Variable, typename = void> constexpr bool host_may_write = false;
template <typename Variable>
constexpr bool host_may_write<
    Variable, std::void_t<decltype(sycl::queue().memcpy(std::declval<Variable&>(), nullptr))>> =
    true;
static_assert(host_may_write<device_global<int>> && !host_may_write<device_global<int, Listed>>);

TEST_F(DeviceGlobals, KernelsAndCopiesShareOneThatStartsAsZeros) {
  sycl::queue own(sycl::context(queue.get_device()), queue.get_device(),
                  sycl::property::queue::in_order());
  const int given[] = {7, 8};
  own.copy(given, table, 2, 26);
  for (int round = 0; round < 20; ++round) {
    own.parallel_for(100, [](std::size_t i) { table[i / 25][i % 25] += static_cast<int>(i); });
    own.parallel_for(100, [](std::size_t i) {
      auto& chosen = i < 10 ? counter : other_counter;
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(chosen)++;
    });
  }
  int cells[100], counts[2];
  own.copy(table, cells);
  own.memcpy(&counts[0], counter);
  own.copy(other_counter, &counts[1]).wait();
  EXPECT_TRUE(holds(cells, 100, [](std::size_t i) { return 20 * i + (i / 2 == 13 ? i - 19 : 0); }));
  EXPECT_EQ(counts[0], 200);
  EXPECT_EQ(counts[1], 1800);
}

TEST_F(DeviceGlobals, EachContextHasItsOwn) {
  for (int round = 0; round < 3; ++round) {
    sycl::queue own(sycl::context(queue.get_device()), queue.get_device());
    int count = 0;
    own.copy(counter, &count, 1, 0, own.single_task([] { counter += 5; })).wait();
    EXPECT_EQ(count, 5);
  }
}

TEST_F(DeviceGlobals, AReductionsOperatorMayReadOne) {
  const int value = 97;
  int* sum = filled(1, 0);
  queue.copy(&value, modulus);
  queue.parallel_for(1000, sycl::reduction(sum, 0, [](int x, int y) { return (x + y) % modulus; }),
                     [](sycl::id<1> i, auto& total) { total.combine(static_cast<int>(i)); });
  queue.wait();
  EXPECT_EQ(*sum, 499500 % 97);
}

TEST_F(DeviceGlobals, ACopyPastTheEndIsRefused) {
  int cells[2];
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "does not fit its device_global of 400 bytes",
                         [&] { queue.copy(table, cells, 2, 99); }));
}

/// The kind `unknown` stands for the program's own memory.
class Rectangles : public KernelTest {
protected:
  using Kind = sycl::usm::alloc;
  using Values = std::vector<std::uint16_t>;
  static constexpr Kind kinds[] = {Kind::device, Kind::shared, Kind::host, Kind::unknown};

  struct Array {
    Array(sycl::queue& queue, Kind kind, std::uint16_t first) : queue(queue), own(4000) {
      std::iota(own.begin(), own.end(), first);
      if (kind == Kind::unknown) return;
      data = sycl::malloc<std::uint16_t>(own.size(), queue, kind);
      queue.copy(own.data(), data, own.size()).wait();
    }
    ~Array() {
      if (data != own.data()) sycl::free(data, queue);
    }
    Values read() const {
      Values values(own.size());
      queue.copy(data, values.data(), values.size()).wait();
      return values;
    }

    sycl::queue& queue;
    Values own;
    std::uint16_t* data = own.data();
  };
};

TEST_F(Rectangles, CopiesBetweenAllKindsOfMemoryLeaveThePaddingAlone) {
  for (const Kind to_kind : kinds)
    for (const Kind from_kind : kinds)
      for (const auto [height, to_pitch, from_pitch] :
           {std::array{3, 9, 8}, {100, 9, 31}, {100, 7, 31}, {100, 9, 7}}) {
        const Array to(queue, to_kind, 0), from(queue, from_kind, 10000);
        Values expected = to.own;
        for (int row = 0; row < height; ++row)
          std::copy_n(&from.own[1 + row * from_pitch], 7, &expected[3 + row * to_pitch]);
        queue.ext_oneapi_copy2d(from.data + 1, from_pitch, to.data + 3, to_pitch, 7, height);
        ASSERT_EQ(to.read(), expected) << int(from_kind) << " to " << int(to_kind);
      }
}

TEST_F(Rectangles, FillsLeaveThePaddingAlone) {
  for (const Kind kind : {Kind::device, Kind::shared, Kind::host})
    for (const int height : {0, 3, 100}) {
      const Array to(queue, kind, 0);
      const std::array<std::uint16_t, 3> pattern{1, 2, 3};
      Values expected = to.own;
      for (int row = 0; row < height; ++row) {
        for (int i = 0; i < 6; ++i) expected[1 + 30 * row + i] = pattern[i % 3];
        expected[10 + 30 * row] = expected[20 + 30 * row] = 0x8181;
      }
      queue.ext_oneapi_fill2d(to.data + 1, 10, pattern, 2, height);
      const sycl::event set = queue.ext_oneapi_memset2d(to.data + 10, 60, 0x181, 2, height);
      queue.ext_oneapi_memcpy2d(to.data + 20, 60, to.data + 10, 60, 2, height, set);
      ASSERT_EQ(to.read(), expected) << int(kind);
    }
}

TEST_F(Rectangles, OneThatIsWiderThanItsPitchOrPastItsAllocationIsRefused) {
  char* data = filled<char>(95, 0);
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "the width 11 exceeds the pitch 10",
                         [&] { queue.ext_oneapi_memset2d(data, 10, 0, 11, 2); }));
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "does not fit",
                         [&] { queue.ext_oneapi_memset2d(data, 10, 0, 6, 10); }));
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "overflows",
                         [&] { queue.ext_oneapi_memset2d(data, 1L << 40, 0, 1, 1L << 40); }));
  queue.ext_oneapi_memset2d(data, 10, 1, 5, 10).wait();
  EXPECT_EQ(data[94], 1);
}

} // namespace
