// Who waits for whom. A fake stream runs nothing until somebody waits for it, so a command that is
// not complete has held nobody up.
#include "helpers.hpp"

#include "runtime/scheduler/usm_users.hpp"

#include <future>

namespace {

class Waiting : public testing::Test {
protected:
  /// Large enough to count as a long command.
  static constexpr std::size_t large = 1 << 20;

  ~Waiting() override {
    queue.wait();
    for (char* memory : kept_) sycl::free(memory, queue);
  }

  char* on_device() { return kept_.emplace_back(sycl::malloc_device<char>(large, queue)); }
  char* on_host() { return kept_.emplace_back(sycl::malloc_host<char>(large, queue)); }

  static bool is_complete(const sycl::event& event) { return status_of(event) == Status::complete; }
  /// A command that is held back for fusion has none yet.
  static const cliffless::PooledStream* stream_of(const sycl::event& event) {
    const auto& state = sycl::detail::Internals::state(event);
    if (state->is_imminent()) state->wait_until_under_way();
    return state->stream();
  }

  std::vector<std::string> errors;
  sycl::queue queue{fake::far_device(), collect_in(errors)};

private:
  std::vector<char*> kept_;
};

TEST_F(Waiting, FreeWaitsForTheCommandsThatUseItsMemoryAndNoOthers) {
  sycl::queue other(fake::far_device());
  int* memory = sycl::malloc_device<int>(1, queue);
  const sycl::event own = queue.fill(memory, 1, 1), later = queue.memset(on_device(), 0, 1),
                    elsewhere = other.memset(on_device(), 0, 1);
  EXPECT_FALSE(is_complete(own));
  sycl::free(memory, queue);
  EXPECT_TRUE(is_complete(own));
  EXPECT_FALSE(is_complete(later));
  EXPECT_FALSE(is_complete(elsewhere));
}

TEST_F(Waiting, FreeRemembersAUserBehindManyOtherCommands) {
  int* memory = sycl::malloc_device<int>(1, queue);
  const sycl::event own = queue.fill(memory, 1, 1);
  char* bytes = on_device();
  for (int i = 0; i < 500; ++i) queue.memset(bytes + i, 0, 1);
  sycl::free(memory, queue);
  EXPECT_TRUE(is_complete(own));
}

TEST(PendingUses, ARepeatedLaunchExtendsItsOwnUsesAndNoOthers) {
  using cliffless::Ticket;
  const cliffless::MemoryUse own{{0, 8}, true}, other{{8, 16}, true};
  cliffless::PendingUses uses;
  uses.add({other}, Ticket{1}, {});
  uses.add({own}, Ticket{2}, {}, 7);
  EXPECT_FALSE(uses.repeat(8, Ticket{3}));
  EXPECT_TRUE(uses.repeat(7, Ticket{3}));
  EXPECT_EQ(uses.last_conflict({&own, 1}), Ticket{3});
  EXPECT_EQ(uses.last_conflict({&other, 1}), Ticket{1});
  uses.add({other}, Ticket{5}, {});
  uses.add({own}, Ticket{4}, {}, 7);
  EXPECT_FALSE(uses.repeat(7, Ticket{6}));
}

TEST_F(Waiting, FreedMemoryOutlivesTheDeferredCommandsThatUseIt) {
  int *used = sycl::malloc_device<int>(1, queue), *unused = sycl::malloc_device<int>(1, queue);
  int result = 0;
  const Gate gate(queue);
  queue.copy(used, &result, 1, queue.fill(used, 5, 1, gate.event));
  const int live = fake::counters().live_allocations;
  sycl::free(used, queue);
  EXPECT_EQ(fake::counters().live_allocations, live);
  sycl::free(unused, queue);
  EXPECT_EQ(fake::counters().live_allocations, live - 1);
  gate.open();
  queue.wait();
  EXPECT_EQ(result, 5);
  while (fake::counters().live_allocations > live - 2) std::this_thread::yield();
}

TEST_F(Waiting, FreedMemoryOutlivesAHostTaskThatHasCapturedItsAddress) {
  int* memory = sycl::malloc_host<int>(2, queue);
  const Gate gate(queue);
  host_task(queue, [inside = memory + 1] { *inside = 1; }, {gate.event});
  const int live = fake::counters().live_allocations;
  sycl::free(memory, queue);
  EXPECT_EQ(fake::counters().live_allocations, live);
  gate.open();
  while (fake::counters().live_allocations == live) std::this_thread::yield();
}

TEST_F(Waiting, FreedMemoryOutlivesEarlierHostTasksHoweverTheyReachIt) {
  sycl::queue near(fake::near_device());
  int* memory = sycl::malloc_host<int>(1, near);
  const Gate gate(near);
  host_task(near, std::function<void()>([&] { *memory = 1; }), {gate.event});
  const int live = fake::counters().live_allocations;
  sycl::free(memory, near);
  const Gate later(near);
  EXPECT_EQ(fake::counters().live_allocations, live);
  gate.open();
  while (fake::counters().live_allocations == live) std::this_thread::yield();
  later.open();
  near.wait();
}

TEST_F(Waiting, TheMemoryThatIsHeldForAHostTaskIsBounded) {
  using namespace cliffless;
  UsmUsers users([](Command&&) { FAIL(); });
  const std::byte capture{};
  Operation task = HostTask{nullptr, {&capture, 1}};
  users.add(task, std::make_shared<Event>(Event::State::running));
  const sycl::device near = fake::near_device();
  Device* device = sycl::detail::Internals::state(near);
  const auto held_of = [&](std::size_t count, std::size_t bytes) {
    std::size_t held = count;
    for (std::size_t i = 1; i <= count; ++i)
      users.retire({pointer_to(i), bytes, device, MemoryKind::host, {}}, [&] { --held; });
    const std::size_t most = held;
    EXPECT_EQ(users.release_held(), most > 0);
    EXPECT_EQ(held, 0U);
    return most;
  };
  EXPECT_EQ(held_of(5000, 1), UsmUsers::most_held);
  EXPECT_EQ(held_of(200, mebibyte), UsmUsers::most_held_bytes / mebibyte);
  EXPECT_EQ(held_of(20, 100 * mebibyte), UsmUsers::few_held);
  EXPECT_EQ(held_of(20, 400 * mebibyte), 2U);
  EXPECT_EQ(held_of(1, 2000 * mebibyte), 0U);
}

TEST_F(Waiting, AQueueTakesOtherThreadsCommandsWhileACopyEntersItsStream) {
  const std::vector<char> pageable(large);
  sycl::queue ordered(fake::far_device(), in_order);
  for (sycl::queue* tested : {&queue, &ordered}) {
    char *first = on_device(), *second = on_device();
    sycl::event other;
    fake::before_next_command([&] {
      std::thread([&] { other = tested->memset(second, 0, 1); }).join();
      EXPECT_EQ(status_of(other), tested == &ordered ? Status::submitted : Status::running);
    });
    const sycl::event copy = tested->memcpy(first, pageable.data(), large);
    EXPECT_EQ(stream_of(copy) == stream_of(other), tested == &ordered);
    other.wait();
    EXPECT_EQ(is_complete(copy), tested == &ordered);
    tested->wait();
  }
}

TEST_F(Waiting, ACommandPassesALongOneThatItDoesNotNeed) {
  const sycl::event upload = queue.memcpy(on_device(), on_host(), large);
  queue.memset(on_device(), 0, 1).wait();
  EXPECT_FALSE(is_complete(upload));
}

TEST_F(Waiting, BriefCommandsAndThoseOfAnInOrderQueueShareOneStream) {
  EXPECT_EQ(stream_of(queue.memset(on_device(), 0, 1)), stream_of(queue.memset(on_device(), 0, 1)));
  sycl::queue ordered(fake::far_device(), in_order);
  EXPECT_EQ(stream_of(ordered.memcpy(on_device(), on_host(), large)),
            stream_of(ordered.memset(on_device(), 0, 1)));
}

TEST_F(Waiting, CommandsThatUseTheSameBytesKeepTheirOrderWithoutADependency) {
  char *first = on_device(), *second = on_device(), *ones = on_host(), *result = on_host();
  std::fill_n(ones, large, 1);
  queue.memcpy(first, ones, large);
  queue.memcpy(second, ones, large);
  queue.memset(second, 2, large / 2);
  queue.memcpy(first, second, 1);
  queue.memcpy(result, first, large).wait();
  EXPECT_EQ(result[0], 2);
  EXPECT_EQ(result[1], 1);
}

TEST_F(Waiting, ABarrierCoversAllStreamsOfItsQueue) {
  std::vector<sycl::event> uploads(40);
  char* source = on_host();
  for (sycl::event& upload : uploads) upload = queue.memcpy(on_device(), source, large);
  EXPECT_NE(stream_of(uploads[0]), stream_of(uploads[1]));
  queue.ext_oneapi_submit_barrier().wait();
  EXPECT_TRUE(std::ranges::all_of(uploads, is_complete));
}

TEST_F(Waiting, SubmitDoesNotWaitForACompilationAndCommandsKeepTheirOrder) {
  Log log;
  fake::reset_counters();
  fake::hold_compilations();
  for (int entry = 0; entry < 3; ++entry) log_in_kernel(queue, log, entry);
  const sycl::event fill = queue.memset(on_device(), 0, 1);
  host_task(queue, [] {}).wait();
  EXPECT_EQ(status_of(fill), Status::submitted);
  EXPECT_EQ(fake::counters().launches, 0);
  fake::finish_compilations();
  queue.wait();
  EXPECT_EQ(log, (Log{0, 1, 2}));
}

TEST_F(Waiting, ACommandBehindAHostTaskHoldsUpNoneBehindACompilation) {
  Log log;
  const Gate gate(queue);
  fake::hold_compilations();
  log_in_kernel(queue, log, 1, {gate.event});
  const sycl::event free_to_run = log_in_kernel(queue, log, 0);
  fake::finish_compilations();
  free_to_run.wait();
  gate.open();
  queue.wait();
  EXPECT_EQ(log, (Log{0, 1}));
}

TEST_F(Waiting, ACopyOfOrdinaryMemoryAndAFreeWaitForTheCompilationsAheadOfThem) {
  const char byte = 1;
  for (const bool frees : {false, true}) {
    char* memory = sycl::malloc_device<char>(1, queue);
    fake::hold_compilations();
    const sycl::event kernel = queue.single_task([] {});
    std::future<Status> seen = std::async([&] {
      frees ? sycl::free(memory, queue) : void(queue.memcpy(memory, &byte, 1));
      return status_of(kernel);
    });
    // This only gives a runtime that does not wait the chance to show it.
    for (int i = 0; i < 1000; ++i) std::this_thread::yield();
    fake::finish_compilations();
    EXPECT_NE(seen.get(), Status::submitted);
    if (!frees) sycl::free(memory, queue);
  }
}

TEST_F(Waiting, AFailedCompilationGoesToTheHandlerAndLaterCommandsRun) {
  Log log;
  fake::hold_compilations();
  log_in_kernel(queue, log, 1);
  fake::finish_compilations(/*succeed=*/false);
  log_in_kernel(queue, log, 2);
  queue.wait_and_throw();
  EXPECT_EQ(log, Log{2});
  EXPECT_EQ(errors, std::vector<std::string>{"the compilation failed"});
}

TEST_F(Waiting, OtherBuffersAreUsableWhileACommandEntersItsStream) {
  sycl::buffer<int> busy(1), other(1);
  bool was_usable = false;
  fake::before_next_command(
      [&] { std::jthread([&] { was_usable = (sycl::host_accessor(other)[0] = 1) == 1; }); });
  queue.submit([&](sycl::handler& group) {
    group.single_task([data = sycl::accessor(busy, group)] { data[0] = 1; });
  });
  EXPECT_TRUE(was_usable);
}

} // namespace
