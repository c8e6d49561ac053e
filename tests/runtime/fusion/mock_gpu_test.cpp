// What held and fused commands ask of NVIDIA's driver. Its mock runs no kernel.
#include <sycl/sycl.hpp>

#include "../../devices/mock_cuda.hpp"
#include "../../devices/mock_driver.hpp"
#include "runtime/fusion/statistics.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace {

using cliffless::test::MockGpu;

/// This comes before the first shared allocation, after which it would count as a native call.
MockGpu& gpu = cliffless::test::mock_gpu();

std::uint64_t fused_launches() { return cliffless::fusion::statistics().fused_launches; }

/// Another thread may be launching.
std::size_t launch_count() {
  const std::lock_guard lock(cliffless::gpu::mock::driver_mutex);
  return gpu.launches.size();
}

class MockedGpu : public testing::Test {
protected:
  static constexpr int count = 1000;

  /// The first kernel reads `a`, and the second writes `c`.
  void chain(const int* a, int* b, int* c) {
    queue.parallel_for(count, [=](sycl::id<1> i) { b[i] = a[i] + 1; });
    queue.parallel_for(count, [=](sycl::id<1> i) { c[i] = 2 * b[i]; });
  }

  /// Runs the chain once, and returns whether it was fused.
  bool is_fused(const int* a, int* b, int* c) {
    const std::uint64_t before = fused_launches();
    gpu.launches.clear();
    chain(a, b, c);
    queue.wait_and_throw();
    return fused_launches() > before;
  }

  /// A window may expire early, and a variant compiles in the background.
  void run_until_fused(const int* a, int* b, int* c) {
    while (!is_fused(a, b, c)) std::this_thread::yield();
  }

  std::shared_ptr<int[]> allocate(std::size_t size, sycl::usm::alloc kind) {
    return {sycl::malloc<int>(size, queue, kind),
            [queue = queue](int* memory) { sycl::free(memory, queue); }};
  }
  auto shared(std::size_t size = count) { return allocate(size, sycl::usm::alloc::shared); }

  sycl::queue queue{sycl::property::queue::in_order()};
};

TEST_F(MockedGpu, AFaultOnSharedMemoryWaitsForAFusedLaunchThatIsStillHeld) {
  const auto a = shared(), b = shared(), c = shared();
  run_until_fused(a.get(), b.get(), c.get());
  EXPECT_EQ(gpu.launches.size(), 1U);

  // A fault waits only so long, which a busy machine may exceed.
  bool has_waited = false;
  for (int attempt = 0; attempt < 5 && !has_waited; ++attempt) {
    gpu.launches.clear();
    chain(a.get(), b.get(), c.get());
    *static_cast<volatile int*>(c.get()) = 0;
    has_waited = !gpu.launches.empty() && gpu.launches.back().has_run;
    queue.wait();
  }
  EXPECT_TRUE(has_waited);
}

TEST_F(MockedGpu, KernelsStayApartWhileTheirSharedMemoryDoesNotFitAtOnce) {
  constexpr std::size_t size = 4 << 20;
  const auto a = shared(size), b = shared(size), c = shared(size);
  run_until_fused(a.get(), b.get(), c.get());
  const std::size_t all = std::exchange(gpu.memory_bytes, 5 * size * sizeof(int) / 2);
  testing::internal::CaptureStderr();
  const auto evicted = shared(size);
  for (int round = 0; round < 3; ++round) EXPECT_FALSE(is_fused(a.get(), b.get(), evicted.get()));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << "nothing may be pinned";
  gpu.memory_bytes = all;
}

TEST_F(MockedGpu, ANativeCommandComesAfterHeldOnesAndMayFreeMemory) {
  const auto device = [&] { return allocate(count, sycl::usm::alloc::device); };
  const auto a = device(), b = device(), c = device();
  run_until_fused(a.get(), b.get(), c.get());
  for (int round = 0; round < 5; ++round) {
    gpu.launches.clear();
    std::size_t launches = 0;
    auto command = [&, workspace = device()](sycl::interop_handle) {
      launches = gpu.launches.size();
    };
    chain(a.get(), b.get(), c.get());
    queue.submit([&](sycl::handler& group) {
      group.ext_codeplay_enqueue_native_command(std::move(command));
    });
    queue.wait_and_throw();
    EXPECT_EQ(launches, gpu.launches.size());
  }
}

TEST_F(MockedGpu, LongIndependentKernelsKeepStreamsOfTheirOwn) {
  sycl::queue unordered(queue.get_context(), queue.get_device());
  const auto data = allocate(2, sycl::usm::alloc::device);
  const auto launch = [&](int* cell) {
    return unordered.single_task([=] {
      for (int rounds = *cell; rounds > 0; --rounds) *cell = *cell * *cell + 1;
    });
  };
  for (int round = 0; round < 8; ++round) {
    gpu.launches.clear();
    launch(&data[0]);
    launch(&data[1]).wait();
    ASSERT_EQ(gpu.launches.size(), 2U);
    EXPECT_FALSE(gpu.launches.front().has_run) << round;
    unordered.wait();
  }
}

TEST_F(MockedGpu, KernelsThatCannotBeFusedStartAsOneGraph) {
  const auto a = shared(), b = shared();
  const auto step = [&, a = a.get(), b = b.get()] {
    queue.parallel_for(count - 1, [=](sycl::id<1> i) { b[i] = a[i + 1]; });
    queue.parallel_for(count, [=](sycl::id<1> i) {
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*a) += b[i];
    });
    queue.wait_and_throw();
  };
  // A window may expire early.
  for (int attempt = 0; attempt < 100 && (attempt == 0 || gpu.calls["cuLaunchKernel"] > 0);
       ++attempt) {
    gpu.calls.clear();
    gpu.launches.clear();
    step();
  }
  EXPECT_EQ(gpu.calls["cuLaunchKernel"], 0);
  EXPECT_EQ(gpu.calls["cuGraphLaunch"], 1);
  EXPECT_EQ(gpu.launches.size(), 2U);
}

TEST_F(MockedGpu, StepsThatComeRoundShareAGraphAndNoneIsKeptBackForGood) {
  const auto device = [&] { return allocate(count, sycl::usm::alloc::device); };
  const auto a = device(), b = device(), c = device();
  run_until_fused(a.get(), b.get(), c.get());
  constexpr int steps = 40;
  int graphs = steps;
  // A window may expire early.
  for (int attempt = 0; attempt < 100 && graphs > steps / 4; ++attempt) {
    gpu.calls.clear();
    gpu.launches.clear();
    for (int step = 0; step < steps; ++step) chain(a.get(), b.get(), c.get());
    while (launch_count() < steps) std::this_thread::yield();
    queue.wait_and_throw();
    graphs = gpu.calls["cuGraphLaunch"] + gpu.calls["cuLaunchKernel"];
  }
  EXPECT_LE(graphs, steps / 4);
}

TEST_F(MockedGpu, AKernelIsReplayedWithItselfUnlessItRepeatsExactly) {
  const auto data = allocate(count, sycl::usm::alloc::device);
  const auto plain_launches_of_series = [&](int stride) {
    gpu.calls.clear();
    gpu.launches.clear();
    for (long step = 0; step < 4; ++step)
      queue.parallel_for(count, [data = data.get(), addend = double(step * stride)](sycl::id<1> i) {
        data[i] += int(addend);
      });
    queue.wait_and_throw();
    EXPECT_EQ(gpu.launches.size(), 4U);
    return gpu.calls["cuLaunchKernel"];
  };
  int least = 4;
  for (int attempt = 0; attempt < 100 && least > 0; ++attempt) least = plain_launches_of_series(1);
  EXPECT_EQ(least, 0);
  EXPECT_EQ(plain_launches_of_series(0), 4);
}

TEST_F(MockedGpu, AHeldLaunchThatFailsReachesTheHandlerAndTheQueueGoesOn) {
  int errors = 0;
  queue = sycl::queue([&](const sycl::exception_list& list) { errors += int(list.size()); },
                      sycl::property::queue::in_order());
  const auto a = shared(), b = shared(), c = shared();
  run_until_fused(a.get(), b.get(), c.get());
  gpu.failures["cuLaunchKernel"] = gpu.failures["cuGraphLaunch"] =
      cliffless::cuda::Status::out_of_memory;
  chain(a.get(), b.get(), c.get());
  queue.wait_and_throw();
  gpu.failures.clear();
  EXPECT_GT(errors, 0);
  run_until_fused(a.get(), b.get(), c.get());
}

} // namespace
