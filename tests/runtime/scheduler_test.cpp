#include "../sycl/host_errors.hpp"
#include "helpers.hpp"

#include "memory/allocations.hpp"
#include "runtime/scheduler/event.hpp"

namespace {

TEST(Scheduler, ACommandThatWaitsOnlyForItsOwnDeviceEntersItsStreamAtOnce) {
  sycl::queue first(fake::far_device()), second(fake::far_device());
  Log log;
  fake::reset_counters();
  const sycl::event last = log_in_kernel(second, log, 2, {log_in_kernel(first, log, 1)});
  EXPECT_EQ(fake::counters().launches, 2);
  last.wait();
  EXPECT_EQ(log, (Log{1, 2}));
}

TEST(Scheduler, DependenciesCrossDevices) {
  sycl::queue far(fake::far_device()), near(fake::near_device());
  Log log;
  log_in_kernel(far, log, 3, {log_in_kernel(near, log, 2, {log_in_kernel(far, log, 1)})}).wait();
  EXPECT_EQ(log, (Log{1, 2, 3}));
}

TEST(Scheduler, ADeferredCommandDoesNotHoldUpAnIndependentOne) {
  sycl::queue queue(fake::far_device());
  Log log;
  const Gate gate(queue);
  const sycl::event deferred = log_in_kernel(queue, log, 2, {gate.event});
  log_in_kernel(queue, log, 1).wait();
  EXPECT_EQ(status_of(deferred), Status::submitted);
  gate.open();
  queue.wait();
  EXPECT_EQ(log, (Log{1, 2}));
  EXPECT_EQ(status_of(deferred), Status::complete);
}

TEST(Scheduler, AnInOrderQueueKeepsALongBacklogOfKernelsAndHostTasksInOrder) {
  sycl::queue queue(fake::far_device(), in_order);
  Log log, expected;
  const Gate gate(queue);
  for (int i = 0; i < 20000; ++i) {
    expected.push_back(i);
    if (i % 1000 == 7)
      host_task(queue, [&log, i] { log.push_back(i); });
    else
      log_in_kernel(queue, log, i);
  }
  gate.open();
  queue.wait();
  EXPECT_EQ(log, expected);
}

TEST(Scheduler, HostTasksMayWaitForLaterOnes) {
  constexpr int tasks = 20;
  sycl::queue queue(fake::near_device());
  std::latch all_started(tasks);
  for (int i = 0; i < tasks; ++i) host_task(queue, [&] { all_started.arrive_and_wait(); });
  queue.wait();
  EXPECT_TRUE(all_started.try_wait());
}

TEST(Scheduler, ManyThreadsShareAQueueAndABuffer) {
  constexpr int threads = 4, rounds = 200;
  sycl::queue queue(fake::far_device());
  int total = 0;
  {
    sycl::buffer<int> counter(&total, 1);
    std::vector<std::jthread> submitters(threads);
    for (std::jthread& submitter : submitters)
      submitter = std::jthread([&] {
        for (int i = 0; i < rounds; ++i) {
          queue.submit([&](sycl::handler& group) {
            group.single_task([count = sycl::accessor(counter, group)] { ++count[0]; });
          });
          ++sycl::host_accessor(counter)[0];
        }
      });
  }
  EXPECT_EQ(total, 2 * threads * rounds);
}

TEST(Scheduler, AFailedLaunchIsThrownAsASyclException) {
  sycl::queue queue(fake::far_device());
  fake::fail_next_launch();
  EXPECT_THROW(queue.single_task([] {}), sycl::exception);
}

TEST(Scheduler, AFailedDeferredLaunchGoesToTheHandlerAndLaterCommandsRun) {
  std::vector<std::string> messages;
  sycl::queue queue(fake::far_device(), collect_in(messages), in_order);
  Log log;
  const Gate gate(queue);
  log_in_kernel(queue, log, 1);
  log_in_kernel(queue, log, 2);
  fake::fail_next_launch();
  gate.open();
  queue.wait_and_throw();
  EXPECT_EQ(messages, std::vector<std::string>{"the launch failed"});
  EXPECT_EQ(log, Log{2});
}

TEST(Scheduler, AQueueDeliversUnconsumedErrorsToItsContextWhenItIsDestroyed) {
  std::vector<std::string> messages;
  {
    sycl::queue queue(sycl::context(fake::far_device(), collect_in(messages)), fake::far_device());
    host_task(queue, [] { throw std::runtime_error("lost"); }).wait();
    EXPECT_TRUE(messages.empty());
  }
  EXPECT_EQ(messages, std::vector<std::string>{"lost"});
}

TEST(Scheduler, AnErrorThatOutlastsItsQueueReachesTheHandler) {
  std::vector<std::string> messages;
  std::optional<sycl::queue> queue(std::in_place, fake::far_device(), collect_in(messages));
  const Gate gate(*queue);
  const sycl::event late =
      host_task(*queue, [] { throw std::runtime_error("late"); }, {gate.event});
  queue.reset();
  gate.open();
  late.wait();
  EXPECT_EQ(messages, std::vector<std::string>{"late"});
}

TEST(Scheduler, AHostTasksCapturesAreGoneOnceItIsComplete) {
  sycl::queue queue(fake::far_device(), in_order);
  for (int round = 0; round < 1000; ++round) {
    const auto held = std::make_shared<int>();
    host_task(queue, [held] {});
    queue.single_task([] {}).wait();
    ASSERT_EQ(held.use_count(), 1);
  }
}

TEST(Scheduler, TheDestructorOfACaptureMayWaitForItsTask) {
  sycl::queue queue(fake::far_device());
  std::atomic<int> destroyed = 0;
  const Gate gate(queue);
  for (int i = 0; i < 2; ++i) {
    std::shared_ptr<void> waiter(nullptr, [&](void*) {
      queue.wait();
      ++destroyed;
    });
    host_task(queue, [waiter = std::move(waiter)] {}, {gate.event});
  }
  gate.open();
  queue.wait();
  EXPECT_EQ(destroyed, 2);
}

TEST(Scheduler, AQueueCannotCopyAnotherDevicesMemory) {
  sycl::queue far(fake::far_device()), near(fake::near_device());
  int* memory = sycl::malloc_device<int>(1, far);
  int value = 0;
  EXPECT_THROW(near.copy(memory, &value, 1), sycl::exception);
  sycl::free(memory, far);
}

TEST(Scheduler, AQueueCopiesFromAPeerAndGetsHostMemoryFromItsOwnDevice) {
  sycl::queue first(fake::far_device(0)), second(fake::far_device(1));
  int *source = sycl::malloc_device<int>(1, first), *copy = sycl::malloc_device<int>(1, second);
  int* result = sycl::malloc_host<int>(1, second);
  EXPECT_EQ(cliffless::allocations().owner_of(result)->device,
            cliffless::allocations().owner_of(copy)->device);
  second.copy(copy, result, 1, second.copy(source, copy, 1, first.fill(source, 7, 1))).wait();
  EXPECT_EQ(*result, 7);
  EXPECT_THROW(second.fill(source, 0, 1), sycl::exception);
  for (int* memory : {source, copy, result}) sycl::free(memory, first);
}

TEST(Scheduler, AQueueFillsAPeersMemoryWhileItHasAccess) {
  const sycl::device owner = fake::far_device(0), user = fake::far_device(1);
  EXPECT_TRUE(user.ext_oneapi_can_access_peer(owner));
  EXPECT_FALSE(
      user.ext_oneapi_can_access_peer(owner, sycl::ext::oneapi::peer_access::atomics_supported));
  EXPECT_TRUE(fails_with(sycl::errc::feature_not_supported, "cannot be given",
                         [&] { user.ext_oneapi_enable_peer_access(fake::near_device()); }));
  sycl::queue first(owner), second(user);
  int *theirs = sycl::malloc_device<int>(1, first), *own = sycl::malloc_device<int>(1, second);

  user.ext_oneapi_enable_peer_access(owner);
  EXPECT_TRUE(fails_with(sycl::errc::invalid, "already has",
                         [&] { user.ext_oneapi_enable_peer_access(owner); }));
  EXPECT_THROW(first.fill(own, 0, 1), sycl::exception);
  const sycl::event filled = second.fill(theirs, 7, 1);
  user.ext_oneapi_disable_peer_access(owner);
  EXPECT_EQ(status_of(filled), Status::complete);
  EXPECT_EQ(*theirs, 7);
  EXPECT_THROW(second.fill(theirs, 0, 1), sycl::exception);
  for (int* memory : {theirs, own}) sycl::free(memory, first);
}

TEST(Scheduler, TheRecordOfPendingCommandsDoesNotGrow) {
  sycl::queue queues[] = {sycl::queue(fake::far_device()), sycl::queue(fake::far_device())};
  cliffless::EventSet in_one_stream, done_in_two;
  for (int i = 0; i < 1000; ++i) {
    sycl::event event = queues[0].single_task([] {});
    in_one_stream.add(sycl::detail::Internals::state(event));
  }
  for (int i = 0; i < 1000; ++i) {
    sycl::event event = queues[i % 2].single_task([] {});
    done_in_two.add(sycl::detail::Internals::state(event));
    event.wait();
  }
  EXPECT_EQ(in_one_stream.events().size(), 1U);
  EXPECT_LE(done_in_two.events().size(), 8U);
}

class SchedulerDeathTest : public testing::Test {
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

void exit_with_pending_work() {
  static sycl::queue queue(fake::far_device(), in_order);
  queue.single_task([] { std::fputs("first ", stderr); });
  host_task(queue, [] { std::fputs("second ", stderr); });
  queue.single_task([] { std::fputs("third", stderr); });
  std::exit(0);
}

TEST_F(SchedulerDeathTest, ExitFinishesPendingWork) {
  EXPECT_EXIT(exit_with_pending_work(), testing::ExitedWithCode(0), "first second third");
}

void throw_without_handler() {
  sycl::queue queue(fake::far_device());
  host_task(queue, [] { throw std::runtime_error("nobody listens"); });
  queue.wait_and_throw();
}

TEST_F(SchedulerDeathTest, TheDefaultHandlerReportsAndTerminates) {
  EXPECT_DEATH(throw_without_handler(), "nobody listens");
}

sycl::event fail_in(sycl::queue& queue, const std::vector<sycl::event>& after = {}) {
  return host_task(queue, [] { throw std::runtime_error("disk full"); }, after);
}

TEST_F(SchedulerDeathTest, AnErrorThatNoHandlerTakesEndsTheProgram) {
  const auto at_destruction = [](const sycl::async_handler& handler) {
    sycl::queue queue(fake::far_device(), handler);
    fail_in(queue).wait();
  };
  EXPECT_DEATH(at_destruction(nullptr), "disk full");
  EXPECT_DEATH(at_destruction([](const auto& errors) { std::rethrow_exception(*errors.begin()); }),
               "disk full");

  const auto after_destruction = [] {
    std::optional<sycl::queue> queue(fake::far_device());
    const Gate gate(*queue);
    const sycl::event late = fail_in(*queue, {gate.event});
    queue.reset();
    gate.open();
    late.wait();
  };
  EXPECT_DEATH(after_destruction(), "disk full");

  const auto at_exit = [] {
    sycl::queue queue(fake::far_device());
    fail_in(queue);
    std::exit(0);
  };
  EXPECT_DEATH(at_exit(), "disk full");
}

/// Runs `then` while a buffer waits for a kernel on a device that is lost, and exits with 0.
void lose_a_buffers_kernel(const std::function<void(std::optional<sycl::queue>&)>& then,
                           const sycl::async_handler& handler = {}) {
  {
    std::optional<sycl::queue> queue(std::in_place, fake::far_device(), handler);
    int value = 0;
    sycl::buffer buffer(&value, 1);
    queue->submit([&](sycl::handler& group) {
      group.single_task([data = sycl::accessor(buffer, group)] { data[0] = 7; });
    });
    fake::lose_devices();
    then(queue);
  }
  std::exit(0);
}

TEST_F(SchedulerDeathTest, TheLossOfADeviceEndsTheProgramIfNobodyHearsOfIt) {
  EXPECT_DEATH(lose_a_buffers_kernel([](auto&) {}), "the device is lost");
  EXPECT_DEATH(lose_a_buffers_kernel([](auto& queue) { queue.reset(); }), "the device is lost");
  const auto never_wait = [] {
    sycl::queue(fake::far_device()).single_task([] {});
    fake::lose_devices();
    std::exit(0);
  };
  EXPECT_DEATH(never_wait(), "the device is lost");
}

TEST_F(SchedulerDeathTest, TheLossOfADeviceIsReportedOnce) {
  const auto catch_it = [](auto& queue) { EXPECT_THROW(queue->wait(), sycl::exception); };
  EXPECT_EXIT(lose_a_buffers_kernel(catch_it), testing::ExitedWithCode(0), "^$");
  const auto count = [](const auto& errors) { std::fprintf(stderr, "%zu;", errors.size()); };
  EXPECT_EXIT(lose_a_buffers_kernel([](auto&) {}, count), testing::ExitedWithCode(0), "^1;$");
}

} // namespace
