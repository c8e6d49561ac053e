// Devices, queues, events and launches.
#include "host_errors.hpp"

#include <CL/sycl.hpp>

#include <numeric>
#include <unordered_set>

namespace sycl = cl::sycl;

namespace {

using sycl::errc;
namespace info = sycl::info;

struct NotTriviallyCopyable {
  ~NotTriviallyCopyable() {} // NOLINT(modernize-use-equals-default)
};

} // namespace

namespace cliffless_test {
using namespace cl;
static_assert(std::is_same_v<sycl::queue, ::sycl::queue>);
} // namespace cliffless_test

template <> struct sycl::is_device_copyable<NotTriviallyCopyable> : std::true_type {};

namespace {

static_assert(sycl::is_device_copyable_v<std::pair<int, const NotTriviallyCopyable>>);
static_assert(!sycl::is_device_copyable_v<std::string>);
static_assert(sycl::is_property_of_v<sycl::property::queue::in_order, sycl::queue>);
static_assert(!sycl::is_property_of_v<sycl::property::no_init, sycl::queue>);
static_assert(sycl::all_devices_have_v<sycl::aspect::queue_profiling> &&
              sycl::any_device_has_v<sycl::aspect::fp64> &&
              !sycl::all_devices_have_v<sycl::aspect::fp64> &&
              !sycl::any_device_has_v<sycl::aspect::image>);

int accept_any(const sycl::device&) { return 0; }

TEST(Devices, EverySpellingOfASelectorFindsTheDefaultDevice) {
  struct OldStyle : sycl::device_selector {
    int operator()(const sycl::device& candidate) const override { return candidate.is_gpu(); }
  };
  const sycl::device expected;
  EXPECT_EQ(sycl::queue(sycl::default_selector{}).get_device(), expected);
  EXPECT_EQ(sycl::queue(sycl::default_selector_v).get_device(), expected);
  EXPECT_EQ(sycl::queue(accept_any).get_device(), expected);
  EXPECT_EQ(sycl::device(accept_any), expected);
  EXPECT_EQ(sycl::device([](const sycl::device&) { return 1; }), expected);
  EXPECT_EQ(sycl::device(sycl::aspect_selector(sycl::aspect::fp64)), expected);
  EXPECT_EQ(sycl::device(sycl::aspect_selector<sycl::aspect::fp64>()), expected);
  EXPECT_EQ(sycl::device(sycl::aspect_selector({sycl::aspect::fp64}, {sycl::aspect::image})),
            expected);
  EXPECT_EQ(OldStyle().select_device(), expected);
  EXPECT_EQ(expected.is_gpu() ? sycl::device(sycl::gpu_selector{})
                              : sycl::device(sycl::cpu_selector_v),
            expected);
  EXPECT_EQ(sycl::platform(sycl::default_selector_v), expected.get_platform());
}

TEST(Devices, ASelectorThatAcceptsNothingNamesTheDevices) {
  EXPECT_TRUE(fails_with(errc::runtime, sycl::device().get_info<info::device::name>(),
                         [] { sycl::queue{sycl::accelerator_selector_v}; }));
}

TEST(Devices, QueriesAgreeWithOneAnother) {
  const sycl::device device;
  EXPECT_EQ(device.get_info<info::device::platform>().get_devices().front(), device);
  EXPECT_EQ(device.get_info<info::device::max_work_item_sizes<3>>()[2],
            device.get_info<info::device::max_work_item_sizes<1>>()[0]);
  EXPECT_GE(device.get_info<info::device::max_work_group_size>(), 256U);
  for (const sycl::aspect feature : device.get_info<info::device::aspects>())
    EXPECT_TRUE(device.has(feature));
  EXPECT_EQ(sycl::context(device).get_info<info::context::atomic_memory_order_capabilities>(),
            device.get_info<info::device::atomic_memory_order_capabilities>());
  EXPECT_TRUE(fails_with(errc::invalid, "sub-device",
                         [&] { device.get_info<info::device::parent_device>(); }));
  if (device.get_backend() == sycl::backend::opencl)
    EXPECT_EQ(device.get_info<info::device::profile>(), "FULL_PROFILE");
  else
    EXPECT_TRUE(
        fails_with(errc::invalid, "OpenCL", [&] { device.get_info<info::device::profile>(); }));
  EXPECT_TRUE(fails_with(errc::feature_not_supported, "partition", [&] {
    device.create_sub_devices<info::partition_property::partition_equally>(2);
  }));
}

TEST(Queues, AreHandlesThatShareADefaultContext) {
  const sycl::queue first, second{sycl::property::queue::in_order()};
  EXPECT_EQ((std::unordered_set<sycl::queue>{first, second, first}).size(), 2U);
  EXPECT_EQ(first.get_context(), second.get_info<info::queue::context>());
  EXPECT_NE(first.get_context(), sycl::context());
  EXPECT_TRUE(second.is_in_order());
  EXPECT_TRUE(fails_with(errc::invalid, "property",
                         [&] { first.get_property<sycl::property::queue::in_order>(); }));
  EXPECT_TRUE(
      fails_with(errc::invalid, "device", [] { sycl::context{std::vector<sycl::device>{}}; }));
}

TEST(Exceptions, CarryTheirCodeAndContext) {
  const sycl::context context;
  const sycl::exception with(context, errc::kernel, "why"), without(errc::build);
  EXPECT_EQ(with.get_context(), context);
  EXPECT_STREQ(with.what(), "why");
  EXPECT_STREQ(with.category().name(), "sycl");
  EXPECT_EQ(without.code(), errc::build);
  EXPECT_TRUE(fails_with(errc::invalid, "context", [&] { without.get_context(); }));
}

class Launches : public testing::Test {
protected:
  static constexpr std::size_t size = 24;

  void SetUp() override { std::fill_n(cells, size, 0); }
  void TearDown() override { sycl::free(cells, queue); }

  int sum() {
    queue.wait();
    return std::accumulate(cells, cells + size, 0);
  }

  sycl::queue queue;
  int* const cells = sycl::malloc_shared<int>(size, queue);
};

TEST_F(Launches, TakeIntegersBracedListsAndEveryFormOfDependency) {
  const auto add = [cells = cells](auto item) { ++cells[item.get_linear_id()]; };
  const sycl::event a = queue.parallel_for(int{size}, add);
  const sycl::event b = queue.parallel_for<class Named>({4, 6}, a, add);
  const sycl::event c = queue.parallel_for({2, 3, 4}, {a, b}, add);
  const sycl::event d = queue.parallel_for(sycl::range{size}, std::vector{c}, add);
  const sycl::event e =
      queue.parallel_for(sycl::nd_range<1>(size, 8), d, [cells = cells](sycl::nd_item<1> item) {
        ++cells[item.get_global_id(0)];
      });
  const sycl::event f = queue.single_task(e, [cells = cells] { cells[0] += 1000; });
  queue.submit([&](sycl::handler& group) {
    group.depends_on({e, f});
    group.parallel_for(sycl::range(4), sycl::id(20),
                       [cells = cells](sycl::id<1> i) { cells[i] += 100; });
  });
  EXPECT_EQ(sum(), 5 * 24 + 1000 + 400);
  EXPECT_EQ(cells[23], 105);
  EXPECT_EQ(c.get_wait_list(), (std::vector{a, b}));
}

TEST_F(Launches, CarryALargeClosure) {
  std::array<int, 300> table{};
  std::iota(table.begin(), table.end(), 0);
  queue.parallel_for(size, [cells = cells, table](sycl::id<1> i) { cells[i] = table[299 - i]; })
      .wait();
  EXPECT_EQ(cells[1], 298);
}

TEST_F(Launches, AlternateWithHostTasks) {
  sycl::queue ordered(sycl::property::queue::in_order{});
  for (int i = 0; i < 10; ++i) {
    ordered.single_task([cells = cells] { cells[0] += 1; });
    ordered.submit([&](sycl::handler& group) {
      group.host_task([this, factor = std::make_unique<int>(2)] { cells[0] *= *factor; });
    });
  }
  ordered.wait();
  EXPECT_EQ(cells[0], 2046);
}

TEST_F(Launches, KeepANativeCommandsCapturesAlignedAsTheHeapDoes) {
  queue.submit([&](sycl::handler& group) {
    group.ext_codeplay_enqueue_native_command([cells = cells](const sycl::interop_handle&) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&cells) % alignof(std::max_align_t), 0U);
    });
  });
  queue.wait();
}

TEST_F(Launches, AreProfiledOnlyIfTheQueueAsks) {
  sycl::queue profiled{
      {sycl::property::queue::enable_profiling(), sycl::property::queue::in_order()}};
  const sycl::event events[] = {
      profiled.fill(cells, 1, size), profiled.single_task([cells = cells] { cells[0] = 2; }),
      profiled.submit([](sycl::handler& group) { group.host_task([] {}); }),
      profiled.submit([](sycl::handler&) {})};
  for (const sycl::event& event : events) {
    const auto start = event.get_profiling_info<info::event_profiling::command_start>();
    EXPECT_GT(event.get_profiling_info<info::event_profiling::command_submit>(), 0U);
    EXPECT_LE(event.get_profiling_info<info::event_profiling::command_submit>(), start);
    EXPECT_LE(start, event.get_profiling_info<info::event_profiling::command_end>());
    EXPECT_EQ(event.get_info<info::event::command_execution_status>(),
              info::event_command_status::complete);
  }
  EXPECT_TRUE(fails_with(errc::invalid, "enable_profiling", [&] {
    queue.fill(cells, 1, size).get_profiling_info<info::event_profiling::command_end>();
  }));
}

TEST_F(Launches, SendAHostTasksExceptionToTheHandler) {
  sycl::queue handled(
      [](const sycl::exception_list& errors) { std::rethrow_exception(*errors.begin()); });
  const sycl::event failed = handled.submit(
      [](sycl::handler& group) { group.host_task([] { throw std::range_error("out"); }); });
  EXPECT_THROW(failed.wait_and_throw(), std::range_error);
  EXPECT_NO_THROW(handled.wait_and_throw());
}

TEST_F(Launches, FallBackOnTheSecondaryQueue) {
  sycl::queue secondary(queue.get_device());
  int attempts = 0;
  queue.submit(
      [&](sycl::handler& group) {
        if (++attempts == 1) throw sycl::exception(errc::kernel_not_supported);
        group.fill(cells, 3, size);
      },
      secondary);
  secondary.wait();
  EXPECT_EQ(attempts, 2);
  EXPECT_EQ(sum(), 3 * size);
}

TEST_F(Launches, UseABoundBufferOnlyOnTheDevicesOfItsContext) {
  const sycl::context own(queue.get_device());
  sycl::buffer<int> bound(1, sycl::property::buffer::context_bound(own));
  const auto fill = [&](sycl::handler& group) { group.fill(sycl::accessor(bound, group), 3); };
  queue.submit(fill);
  EXPECT_EQ(bound.get_host_access()[0], 3);
  for (const sycl::device& other : sycl::device::get_devices())
    if (other != queue.get_device())
      EXPECT_TRUE(
          fails_with(errc::invalid, "another context", [&] { sycl::queue(other).submit(fill); }));
}

TEST_F(Launches, RefuseASecondOperation) {
  EXPECT_TRUE(fails_with(errc::invalid, "only one", [&] {
    queue.submit([&](sycl::handler& group) {
      group.fill(cells, 1, size);
      group.host_task([] {});
    });
  }));
  EXPECT_EQ(sum(), 0);
}

TEST_F(Launches, RefuseBadRangesAndNameTheNumbers) {
  const auto launch = [&](sycl::range<2> global, sycl::range<2> local) {
    return [this, global, local] {
      queue.parallel_for(sycl::nd_range(global, local), [](sycl::nd_item<2>) {});
    };
  };
  const std::size_t limit = queue.get_device().get_info<info::device::max_work_group_size>(),
                    huge = 1ULL << 40;
  EXPECT_TRUE(fails_with(errc::nd_range, "{2, 4} does not divide the global range {6, 10}",
                         launch({6, 10}, {2, 4})));
  EXPECT_TRUE(fails_with(errc::nd_range, "{0, 2} does not divide", launch({6, 10}, {0, 2})));
  EXPECT_TRUE(fails_with(errc::nd_range, std::to_string(limit) + " work-items",
                         launch({2, limit}, {2, limit})));
  EXPECT_TRUE(fails_with(errc::nd_range, std::to_string(huge), launch({huge, huge}, {1, 1})));
  EXPECT_NO_THROW(launch({0, 10}, {0, 4})());
}

TEST_F(Launches, RefuseARangeThatWasMadeFromANegativeNumber) {
  const auto is_refused = [](const std::string& range, const std::function<void()>& launch) {
    return fails_with(errc::nd_range, range + " was made from a negative number", launch);
  };
  const auto nothing = [](auto) {};
  const std::size_t negative = -4;
  EXPECT_TRUE(is_refused("{-4}", [&] { queue.parallel_for(negative, nothing); }));
  for (const std::size_t other : {std::size_t{0}, std::size_t{1}, negative})
    EXPECT_TRUE(is_refused(", -4}", [&] { queue.parallel_for({other, negative}, nothing); }));
  EXPECT_TRUE(
      is_refused("{-4}", [&] { queue.parallel_for(sycl::nd_range<1>(negative, 4), nothing); }));
  EXPECT_TRUE(is_refused("{-4}", [&] {
    queue.submit([&](sycl::handler& group) {
      group.parallel_for_work_group(sycl::range(negative), sycl::range(1), nothing);
    });
  }));
  EXPECT_TRUE(fails_with(errc::memory_allocation, "negative", [&] {
    queue.submit(
        [&](sycl::handler& group) { sycl::local_accessor<char, 2>({0, negative}, group); });
  }));
  EXPECT_TRUE(fails_with(errc::memory_allocation, "negative",
                         [&] { const sycl::buffer<char> buffer(negative); }));
  char text[2] = {};
  EXPECT_TRUE(
      fails_with(errc::invalid, "-4 is negative", [&] { queue.memcpy(text, text + 1, negative); }));
}

TEST_F(Launches, TakeTheTemplateArgumentsOfTheSpecification) {
  const auto add = [cells = cells](sycl::id<1> i) { ++cells[i]; };
  const sycl::event first = queue.parallel_for<class First, 1>(sycl::range(size), add);
  queue.parallel_for<class Second, 1>(sycl::range(size), {first}, add).wait();
  queue.submit([&](sycl::handler& group) { group.parallel_for<class Third, 1>(4, add); }).wait();
  queue.submit([&](sycl::handler& group) {
    group.parallel_for<class Fourth, decltype(add), 1>(sycl::range(1), sycl::id(5), add);
  });
  EXPECT_EQ(sum(), 2 * size + 5);

  constexpr auto mode = sycl::access_mode::read_write;
  constexpr auto device = sycl::target::device;
  constexpr auto placeholder = sycl::access::placeholder::false_t;
  sycl::buffer<int> buffer(size);
  const sycl::accessor all(buffer);
  queue.fill<int, 1, mode, device, placeholder>(all, 3);
  queue.copy<int, 1, mode, device, placeholder, int>(all, cells);
  EXPECT_EQ(sum(), 3 * size);
}

TEST_F(Launches, RefuseAMemoryOperationThatDoesNotFitItsAllocation) {
  const std::vector<int> ones(size + 1, 1);
  std::vector<int> out(size + 1);
  sycl::buffer<int> buffer(ones.data(), size + 1);
  const auto is_refused = [](const std::function<void()>& operation) {
    return fails_with(errc::invalid, "USM allocation of 96 bytes", operation);
  };
  EXPECT_TRUE(is_refused([&] { queue.fill(cells, 1, size * sizeof(int)); }));
  EXPECT_TRUE(is_refused([&] { queue.memset(cells + size - 1, 1, sizeof(int) + 1); }));
  EXPECT_TRUE(is_refused([&] { queue.memset(cells + size, 1, 1); }));
  EXPECT_TRUE(is_refused([&] { queue.copy(ones.data(), cells + 1, size); }));
  EXPECT_TRUE(is_refused([&] { queue.copy(cells, out.data(), size + 1); }));
  EXPECT_TRUE(is_refused([&] { queue.prefetch(cells, 97); }));
  EXPECT_TRUE(is_refused([&] { queue.copy(sycl::accessor(buffer), cells); }));
  EXPECT_EQ(sum(), 0);
  queue.copy(ones.data(), cells + 1, size - 1);
  queue.memset(cells + size, 1, 0);
  EXPECT_EQ(sum(), size - 1);
}

TEST_F(Launches, HonourTheKernelsAttributes) {
  const auto sized = [cells = cells](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(2, 4)]] {
    cells[item.get_global_linear_id()] = 1;
  };
  EXPECT_TRUE(fails_with(errc::nd_range, "{2, 4}, not {4, 2}",
                         [&] { queue.parallel_for(sycl::nd_range<2>({4, 4}, {4, 2}), sized); }));
  queue.parallel_for(sycl::nd_range<2>({4, 4}, {2, 4}), sized);
  EXPECT_EQ(sum(), 16);
  EXPECT_TRUE(fails_with(errc::kernel_not_supported, "sub-groups of 128", [&] {
    queue.parallel_for(sycl::nd_range<1>(128, 128),
                       [](sycl::nd_item<1>) [[sycl::reqd_sub_group_size(128)]] {});
  }));
  EXPECT_TRUE(fails_with(errc::kernel_not_supported, "{1048576}", [&] {
    queue.parallel_for(sycl::nd_range<1>(1, 1),
                       [](sycl::nd_item<1>) [[sycl::reqd_work_group_size(1 << 20)]] {});
  }));
}

TEST_F(Launches, RefuseLocalMemoryThatTheyCannotHave) {
  const std::size_t bytes = queue.get_device().get_info<info::device::local_mem_size>() + 1;
  EXPECT_TRUE(fails_with(errc::memory_allocation, std::to_string(bytes) + " bytes", [&] {
    queue.submit([&](sycl::handler& group) {
      const sycl::local_accessor<char> local(bytes, group);
      group.parallel_for(sycl::nd_range<1>(1, 1), [=](sycl::nd_item<1>) { local[0] = 0; });
    });
  }));
  EXPECT_TRUE(fails_with(errc::kernel_argument, "local accessor", [&] {
    queue.submit([&](sycl::handler& group) {
      const sycl::local_accessor<char> local(1, group);
      group.single_task([=] { local[0] = 0; });
    });
  }));
}

TEST(Usm, EveryKindIsAlignedAndKnownToItsContextAlone) {
  sycl::queue queue;
  const sycl::context context = queue.get_context();
  const sycl::device device = queue.get_device();
  using sycl::usm::alloc;
  const std::pair<void*, alloc> allocations[] = {
      {sycl::aligned_alloc_device(4096, 10, device, context), alloc::device},
      {sycl::aligned_alloc_shared<int>(4096, 10, queue), alloc::shared},
      {sycl::aligned_alloc_host<int>(4096, 10, context), alloc::host},
      {sycl::aligned_alloc(4096, 10, queue, alloc::host), alloc::host}};
  for (const auto& [address, kind] : allocations) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % 4096, 0U);
    EXPECT_EQ(sycl::get_pointer_type(static_cast<char*>(address) + 9, context), kind);
    EXPECT_EQ(sycl::get_pointer_type(address, sycl::context()), alloc::unknown);
    EXPECT_EQ(sycl::get_pointer_device(address, context), device);
    sycl::free(address, context);
    EXPECT_EQ(sycl::get_pointer_type(address, context), alloc::unknown);
  }
}

TEST(Usm, WhatCannotBeAllocatedIsNull) {
  const sycl::queue queue;
  EXPECT_EQ(sycl::malloc_device(1ULL << 60, queue), nullptr);
  EXPECT_EQ(sycl::malloc_host(SIZE_MAX, queue), nullptr);
  EXPECT_EQ(sycl::malloc_shared<double>(SIZE_MAX / 8 + 2, queue), nullptr);
  EXPECT_EQ(sycl::aligned_alloc_device<double>(3, 1, queue), nullptr);
  EXPECT_EQ(sycl::malloc_device(0, queue), nullptr);
}

TEST(Usm, BadPointersAreRefused) {
  sycl::queue queue;
  int* memory = sycl::malloc_device<int>(2, queue);
  EXPECT_TRUE(fails_with(errc::invalid, "null", [&] { queue.memcpy(memory, nullptr, 4); }));
  EXPECT_TRUE(fails_with(errc::invalid, "overflows", [&] { queue.fill(memory, 1, SIZE_MAX / 2); }));
  EXPECT_TRUE(fails_with(errc::invalid, "sycl::free", [&] { sycl::free(memory + 1, queue); }));
  sycl::free(memory, queue);
  EXPECT_TRUE(fails_with(errc::invalid, "sycl::free", [&] { sycl::free(memory, queue); }));
  EXPECT_NO_THROW(sycl::free(nullptr, queue));
  EXPECT_NO_THROW(queue.memcpy(nullptr, nullptr, 0).wait());
}

TEST(Usm, CopiesAndFillsFollowTheirEvents) {
  using Triple = std::array<char, 3>;
  sycl::queue queue;
  char* memory = sycl::malloc_device<char>(8, queue);
  std::string text(8, ' ');
  const sycl::event cleared = queue.memset(memory, '.', 8);
  const sycl::event filled = queue.fill(memory + 1, Triple{'a', 'b', 'c'}, 2, cleared);
  const sycl::event hinted = queue.mem_advise(memory, 8, 0, queue.prefetch(memory, 8, {filled}));
  queue.copy(memory, text.data(), 8, hinted).wait();
  EXPECT_EQ(text, ".abcabc.");
  sycl::free(memory, queue);
}

TEST(Usm, TheAllocatorServesContainers) {
  using Allocator = sycl::usm_allocator<int, sycl::usm::alloc::shared>;
  sycl::queue queue;
  std::vector<int, Allocator> values(100, 1, Allocator(queue));
  queue.parallel_for(values.size(), [data = values.data()](sycl::id<1> i) { data[i] += i; }).wait();
  values.resize(1000);
  EXPECT_EQ(values[99], 100);
  EXPECT_TRUE(
      (values.get_allocator() == sycl::usm_allocator<char, sycl::usm::alloc::shared>(queue)));
  EXPECT_TRUE((values.get_allocator() != sycl::usm_allocator<int, sycl::usm::alloc::host>(queue)));
  EXPECT_TRUE(fails_with(errc::memory_allocation, "4 bytes",
                         [&] { Allocator(queue).allocate(1ULL << 58); }));
}

} // namespace
