#include "fake_device.hpp"

#include "runtime/scheduler/deadlock.hpp"

#include <sycl/buffer.hpp>
#include <sycl/queue.hpp>

#include <gtest/gtest.h>

#include <thread>

namespace {

bool is_blocked(const sycl::event& event) {
  return is_blocked_by_own_accessor(*sycl::detail::Internals::state(event));
}

class Deadlock : public testing::Test {
protected:
  sycl::event increment() {
    return queue.submit([&](sycl::handler& group) {
      group.single_task([element = sycl::accessor(buffer, group)] { ++element[0]; });
    });
  }

  sycl::queue queue{fake::far_device(0)};
  int value = 0;
  sycl::buffer<int> buffer{&value, 1};
};

TEST_F(Deadlock, IsSuspectedOfAllThatDependsOnThisThreadsHostAccessorWhileThatLives) {
  std::optional<sycl::host_accessor<int>> held(buffer);
  const sycl::event direct = increment();
  const sycl::event indirect = queue.single_task(direct, [] {});
  EXPECT_TRUE(is_blocked(direct));
  EXPECT_TRUE(is_blocked(indirect));
  EXPECT_FALSE(is_blocked(queue.single_task([] {})));
  std::thread([&] { EXPECT_FALSE(is_blocked(direct)); }).join();
  held.reset();
  EXPECT_FALSE(is_blocked(indirect));
}

TEST_F(Deadlock, AWaitEndsIfAnotherThreadDestroysTheAccessor) {
  std::optional<sycl::host_accessor<int>> held(buffer);
  increment();
  const std::jthread other([&] { held.reset(); });
  queue.wait();
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 1);
}

TEST_F(Deadlock, AWaitEndsIfAHostTaskOwnsTheAccessor) {
  {
    const sycl::host_accessor held(buffer);
    increment();
    queue.submit([&](sycl::handler& group) { group.host_task([held] {}); });
  }
  queue.wait();
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 1);
}

TEST_F(Deadlock, OnlyAWaitThatOutlastsTheLimitGetsAWarning) {
  testing::internal::CaptureStderr();
  int polls = 0;
  cliffless::warn_if_blocked([&] { return ++polls < 3; }, "short", std::chrono::hours(1));
  cliffless::warn_if_blocked([] { return true; }, "long", std::chrono::seconds(0));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "cliffless: long\n");
}

} // namespace
