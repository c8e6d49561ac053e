#include "fake_device.hpp"

#include <sycl/buffer.hpp>
#include <sycl/queue.hpp>

#include <gtest/gtest.h>

#include <thread>

namespace {

using namespace std::chrono_literals;

/// Long enough for a waiting thread to look at the others several times.
constexpr auto several_looks = 350ms;

class Deadlock : public testing::Test {
protected:
  void SetUp() override {
    if (__has_feature(thread_sanitizer)) GTEST_SKIP() << "the sanitizer's own thread never rests";
  }

  sycl::event increment(sycl::buffer<int>& target) {
    return queue.submit([&](sycl::handler& group) {
      const sycl::accessor element(target, group);
      const sycl::accessor also(buffer, group, sycl::read_only);
      group.single_task([=] { ++element[0]; });
    });
  }

  template <typename Wait> static void expect_report(Wait wait) {
    try {
      wait();
      ADD_FAILURE() << "the wait ended";
    } catch (const sycl::exception& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("deadlock:")) << error.what();
    }
  }

  sycl::queue queue{fake::far_device(0)};
  int value = 0;
  sycl::buffer<int> buffer{&value, 1};
};

TEST_F(Deadlock, IsThrownByEveryKindOfWaitAndLosesNoCommand) {
  {
    const sycl::host_accessor held(buffer);
    const sycl::event blocked = increment(buffer);
    const sycl::event indirect = queue.single_task(blocked, [] {});
    expect_report([&] { queue.wait(); });
    expect_report([&] { indirect.wait(); });
    expect_report([&] { sycl::host_accessor{buffer}; });
  }
  queue.wait();
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 1);
}

TEST_F(Deadlock, IsFoundWhileOtherThreadsOnlyWait) {
  queue.submit([](sycl::handler& group) { group.host_task([] {}); }).wait();
  std::thread([&] {
    const sycl::host_accessor held(buffer);
    increment(buffer);
    expect_report([&] { queue.wait(); });
  }).join();
}

TEST_F(Deadlock, IsNotReportedIfAnotherThreadEndsTheAccess) {
  auto held = std::make_unique<sycl::host_accessor<int>>(buffer);
  increment(buffer);
  const std::jthread other([&] {
    std::this_thread::sleep_for(several_looks);
    held.reset();
  });
  queue.wait();
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 1);
}

TEST_F(Deadlock, IsNotReportedIfAHostTaskOwnsTheAccessor) {
  {
    const sycl::host_accessor held(buffer);
    increment(buffer);
    queue.submit([&](sycl::handler& group) {
      group.host_task([held] { std::this_thread::sleep_for(several_looks); });
    });
  }
  queue.wait();
  EXPECT_EQ(sycl::host_accessor(buffer)[0], 1);
}

using DeadlockDeathTest = Deadlock;

TEST_F(DeadlockDeathTest, InABuffersDestructorEndsTheProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto destroy_blocked_buffer = [&] {
    const sycl::host_accessor held(buffer);
    int result = 0;
    sycl::buffer<int> other(&result, 1);
    increment(other);
  };
  EXPECT_DEATH(destroy_blocked_buffer(), "deadlock: .*host accessor");
}

} // namespace
