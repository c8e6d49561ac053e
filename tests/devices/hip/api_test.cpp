// SYCL on the mock of HIP. Kernels are compiled for the chip and launched, but do not run.
#include "mock_hip.hpp"

#include <gtest/gtest.h>
#include <sycl/sycl.hpp>

#include <cstring>

extern "C" int hipMemsetD8Async(void* to, unsigned char value, std::size_t count, ihipStream_t*);

namespace {

using cliffless::test::mock_gpu;
using cliffless::test::mock_hip;
constexpr sycl::backend hip = sycl::backend::ext_oneapi_hip;

class Hip : public testing::Test {
protected:
  Hip() { mock_gpu().launches.clear(); }

  /// What has crossed the bus since the last call, upwards and downwards.
  static std::pair<std::size_t, std::size_t> traffic() {
    return {std::exchange(mock_hip().uploaded_bytes, 0),
            std::exchange(mock_hip().downloaded_bytes, 0)};
  }
  static constexpr auto bytes(std::size_t up, std::size_t down) { return std::pair(up, down); }

  /// Has the effect of a kernel that has printed some text.
  static void leave_in_log(const std::string& text) {
    const cliffless::amdgpu_abi::Output output = mock_hip().output.value();
    const cliffless::amdgpu_abi::RecordHeader header{64, 0, 0};
    char* record = output.log->ring + std::exchange(*output.end, *output.end + header.bytes);
    text.copy(record + sizeof header, text.size());
    std::memcpy(record, &header, sizeof header);
  }

  sycl::event print() { return print_in(queue); }

  static sycl::event print_in(sycl::queue& queue) {
    return queue.single_task([] { sycl::ext::oneapi::experimental::printf("text\n"); });
  }

  sycl::queue queue{sycl::gpu_selector_v, sycl::property::queue::in_order()};
};

TEST_F(Hip, OnlyASelectorThatNeedsAGpuChoosesIt) {
  namespace extension = sycl::ext::oneapi::experimental;
  EXPECT_TRUE(sycl::device().is_cpu());
  EXPECT_TRUE(sycl::device(sycl::default_selector_v).is_cpu());
  EXPECT_LT(sycl::default_selector_v(queue.get_device()), sycl::default_selector_v(sycl::device()));
  EXPECT_EQ(queue.get_backend(), hip);
  EXPECT_TRUE(
      queue.get_device().ext_oneapi_architecture_is(extension::architecture::amd_gpu_gfx906));
}

/// A vector at each cell of a cube.
struct Field {
  float& operator()(int part, int x, int y, int z) const {
    return values[((std::size_t(part) * side + x) * side + y) * side + z];
  }

  static constexpr std::size_t side = 97, count = 3 * side * side * side;
  float* values;
};

TEST_F(Hip, ASimulationInSharedMemoryMovesOnlyWhatTheHostTouches) {
  std::array<Field, 4> fields{};
  for (Field& field : fields) field.values = sycl::malloc_shared<float>(Field::count, queue);
  const auto [volts, amps, decay, gain] = fields;
  const auto step = [&, volts = volts, amps = amps, decay = decay, gain = gain] {
    constexpr std::size_t inner = Field::side - 1;
    queue
        .parallel_for(sycl::range(inner, inner, inner),
                      [=](sycl::item<3> cell) {
                        const int x = cell[0] + 1, y = cell[1] + 1, z = cell[2] + 1;
                        const float curl = amps(2, x, y, z) - amps(2, x, y - 1, z) -
                                           amps(1, x, y, z) + amps(1, x, y, z - 1);
                        volts(0, x, y, z) =
                            volts(0, x, y, z) * decay(0, x, y, z) + gain(0, x, y, z) * curl;
                      })
        .wait();
  };

  traffic();
  for (const Field& field : fields)
    queue.memset(field.values, 0, Field::count * sizeof(float)).wait();
  for (int time = 0; time < 10; ++time) step();
  EXPECT_EQ(mock_gpu().launches.size(), 10U);
  EXPECT_EQ(traffic(), bytes(0, 0));

  EXPECT_EQ(volts(0, 50, 50, 50), 0);
  step();
  EXPECT_EQ(traffic(), bytes(0, 4096));
  amps(1, 40, 40, 40) = 2;
  step();
  step();
  EXPECT_EQ(traffic(), bytes(4096, 4096));

  float on_gpu = 0;
  queue.copy(&amps(1, 40, 40, 40), &on_gpu, 1).wait();
  EXPECT_EQ(on_gpu, 2);
  for (const Field& field : fields) sycl::free(field.values, queue);
}

TEST_F(Hip, SharedMemoryBeyondTheCardsIsEvictedAndThenPinnedWithItsContents) {
  constexpr std::size_t size = 24 << 20;
  const std::size_t available =
      queue.get_device().get_info<sycl::ext::intel::info::device::free_memory>();
  const std::size_t all = mock_gpu().memory_bytes;
  mock_gpu().memory_bytes -= available - 3 * size / 2;
  char *first = sycl::malloc_shared<char>(size, queue),
       *second = sycl::malloc_shared<char>(size, queue);
  queue.memset(first, 'a', size);
  queue.memset(second, 'b', size);
  queue.memset(first, 'c', 1).wait();
  EXPECT_EQ(std::string({first[0], first[size - 1], second[0]}), "cab");
  queue.memcpy(second + 1, first, size - 1).wait();
  EXPECT_EQ(std::string({second[0], second[1], second[size - 1], first[0]}), "bcac");
  sycl::free(first, queue);
  sycl::free(second, queue);
  mock_gpu().memory_bytes = all;
}

TEST_F(Hip, ANativeCommandRunsInTheQueuesStreamAndSeesSharedMemory) {
  char* text = sycl::malloc_shared<char>(4096, queue);
  std::memcpy(text, "abc", 4);
  queue
      .submit([&](sycl::handler& commands) {
        commands.ext_codeplay_enqueue_native_command([=](const sycl::interop_handle& handle) {
          EXPECT_EQ(hipMemsetD8Async(text + 1, 'x', 1, handle.get_native_queue<hip>()), 0);
        });
      })
      .wait();
  EXPECT_STREQ(text, "axc");
  sycl::free(text, queue);
}

TEST_F(Hip, NativeHandlesLeadBackToTheirObjects) {
  const sycl::device device = queue.get_device();
  EXPECT_EQ(sycl::make_device<hip>(sycl::get_native<hip>(device)), device);
  EXPECT_EQ(sycl::make_context<hip>(sycl::get_native<hip>(queue.get_context())).get_devices().at(0),
            device);
  EXPECT_THROW(sycl::make_device<hip>(5), sycl::exception);
  EXPECT_THROW(sycl::get_native<sycl::backend::ext_oneapi_cuda>(queue), sycl::exception);

  sycl::buffer<char> buffer(8);
  queue.submit([&](sycl::handler& commands) {
    const sycl::accessor all(buffer, commands);
    commands.host_task([=](const sycl::interop_handle& handle) {
      hipMemsetD8Async(handle.get_native_mem<hip>(all), 'n', 8, handle.get_native_queue<hip>());
    });
  });
  EXPECT_EQ(sycl::host_accessor(buffer)[7], 'n');
}

TEST_F(Hip, ARangeOfMoreThanThirtyTwoBitsTakesSeveralGrids) {
  constexpr std::size_t items = (std::size_t{1} << 33) + 1024;
  int* out = sycl::malloc_device<int>(1, queue);
  queue
      .parallel_for(sycl::nd_range<1>(items, 1024),
                    [=](sycl::nd_item<1> item) {
                      sycl::group_barrier(item.get_group());
                      if (item.get_global_id(0) == items - 1) *out = 1;
                    })
      .wait();
  std::size_t covered = 0;
  for (const auto& launch : mock_gpu().launches)
    covered += std::size_t{launch.grid[0]} * launch.block[0];
  EXPECT_EQ(covered, items);
  sycl::free(out, queue);
}

TEST_F(Hip, AProfiledReductionHasItsTimes) {
  sycl::queue timed(queue.get_device(), sycl::property::queue::enable_profiling());
  int* sum = sycl::malloc_device<int>(1, timed);
  const sycl::event event =
      timed.parallel_for(sycl::range(1 << 20), sycl::reduction(sum, sycl::plus<>()),
                         [](sycl::id<1>, auto& total) { total += 1; });
  using namespace sycl::info::event_profiling;
  EXPECT_EQ(event.get_profiling_info<command_end>() - event.get_profiling_info<command_start>(),
            1'000'000U);
  EXPECT_NE(mock_gpu().launches.at(0).arguments.reduction_memory, nullptr);
  sycl::free(sum, timed);
}

TEST_F(Hip, WhatAKernelPrintsAppearsBeforeItsWaitReturns) {
  print().wait();
  sycl::event second = print();
  leave_in_log("from the kernel");
  testing::internal::CaptureStdout();
  second.wait();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "from the kernel");
}

TEST_F(Hip, APageFaultInsideTheHostsPrintfDoesNotWaitToPrintAKernelsText) {
  print().wait();
  char* letter = sycl::malloc_shared<char>(1, queue);
  queue.memset(letter, 'p', 1).wait();
  leave_in_log("later");
  testing::internal::CaptureStdout();
  flockfile(stdout);
  EXPECT_EQ(*letter, 'p');
  funlockfile(stdout);
  print().wait();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "later");
  sycl::free(letter, queue);
}

TEST_F(Hip, KernelsThatMayRunAtOnceHaveLogsOfTheirOwn) {
  sycl::queue other(queue.get_device(), sycl::property::queue::in_order());
  // A queue whose native stream is known keeps it.
  ASSERT_NE(sycl::get_native<hip>(queue), sycl::get_native<hip>(other));
  print().wait();
  const auto* first = mock_hip().output.value().log;
  print_in(other).wait();
  EXPECT_NE(mock_hip().output.value().log, first);
  print().wait();
  EXPECT_EQ(mock_hip().output.value().log, first);
}

/// Runs `scenario` in a new process, which must print `pattern` and return true.
void expect_in_new_process(const char* pattern, bool (*scenario)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(scenario() ? 0 : 1), testing::ExitedWithCode(0), pattern);
}

bool shares_memory_with_the_gpu() {
  sycl::queue queue(sycl::gpu_selector_v);
  char* letters = sycl::malloc_shared<char>(2, queue);
  letters[0] = 'a';
  queue.memset(letters + 1, 'b', 1).wait();
  return letters[0] == 'a' && letters[1] == 'b';
}

TEST(HipProcess, AFailedProbeLeavesSharedMemoryOnTheHostAndSaysWhy) {
  expect_in_new_process("shared memory of Mock Radeon is pinned host memory: .* never frees", [] {
    mock_hip().defect = cliffless::test::HipDefect::never_frees_physical_memory;
    return shares_memory_with_the_gpu();
  });
}

TEST(HipProcess, TheSettingForHostMemorySkipsTheProbe) {
  expect_in_new_process("^$", [] {
    setenv("CLIFFLESS_SHARED", "host", 1);
    return shares_memory_with_the_gpu() && mock_gpu().calls["hipMemAddressReserve"] == 0;
  });
}

TEST(HipProcess, SharedMemoryStaysOnTheHostIfTheCallsToHipAreNotWatched) {
  expect_in_new_process("pinned host memory: a device of another kind was the first", [] {
    setenv("CLIFFLESS_LAYOUT", "eager", 1);
    struct Record {
      float used, unused[7];
    };
    sycl::queue cpu(sycl::cpu_selector_v);
    Record* records = sycl::malloc_shared<Record>(1 << 16, cpu);
    for (int launch = 0; launch < 4; ++launch)
      cpu.parallel_for(1 << 16, [=](std::size_t i) { records[i].used += 1; }).wait();
    return shares_memory_with_the_gpu();
  });
}

TEST(HipProcess, AFailedAssertionIsThrown) {
  expect_in_new_process("failed an assertion or reached a trap", [] {
    sycl::queue queue(sycl::gpu_selector_v, [](const sycl::exception_list& errors) {
      std::rethrow_exception(*errors.begin());
    });
    const bool* fails = sycl::malloc_device<bool>(1, queue);
    const auto launch = [&] {
      queue.single_task([=] {
        if (*fails) __builtin_trap();
      });
      queue.wait_and_throw();
    };
    launch();
    mock_hip().output.value().log->has_failed = 1;
    try {
      launch();
    } catch (const sycl::exception& error) {
      return std::fputs(error.what(), stderr) >= 0;
    }
    return false;
  });
}

} // namespace
