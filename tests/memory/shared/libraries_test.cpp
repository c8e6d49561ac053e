// Shared memory beside libraries, and above all beside other users of the device's driver.
#include "fake_device.hpp"
#include "fresh_process.hpp"

#include <aio.h>
#include <csignal>
#include <future>

namespace fake {
namespace {

using testing::ExitedWithCode;
using namespace cliffless;

constexpr std::size_t words = 1'200'000;

using Run = void(void (*)(void*), void*);

/// Runs `body` as if the library did.
void call(Run* run, std::function<void()> body) {
  run([](void* own) { (*static_cast<std::function<void()>*>(own))(); }, &body);
}

/// The library starts a kernel, which runs only once it is waited for.
void add_natively(Run* run, Word* to, Word value) {
  call(run, [=] { start_native_work([=] { *as_seen_by_device(to) += value; }); });
}

void expect_on_device(const Word* word) {
  EXPECT_NE(as_seen_by_device(word), word);
  EXPECT_EQ(shared::remarks(), std::vector<std::string>());
}

void expect_native_calls_to_work(Run* run) {
  Queue queue;
  Word* word = queue.computed(words, 1);
  for (Word round = 1; round <= 3; ++round) {
    ++*word;
    add_natively(run, word, 10);
    EXPECT_EQ(*word, 1 + 11 * round);
  }
  expect_on_device(word);
}

TEST_IN_FRESH_PROCESS(Libraries, LoadingAloneChangesNothing) {
  for (const char* plugin : {"uses_aio", "calls_uses_cuda"}) ASSERT_NE(load(plugin), nullptr);
  const Word* word = Queue().computed(1, 1);
  ASSERT_NE(load("calls_blas"), nullptr);
  expect_on_device(word);
}

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughAnImportSeeAndLeaveCurrentData) {
  expect_native_calls_to_work(function_of<Run>("calls_blas", "client_run"));
}

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughAnImportWithoutAPltDoToo) {
  expect_native_calls_to_work(function_of<Run>("calls_blas_without_plt", "client_run"));
}

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughDlsymDoToo) {
  Queue().computed(1, 1);
  expect_native_calls_to_work(function_of<Run>("blas", "blas_run"));
}

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughAnAddressThatWasTakenEarlierDoToo) {
  Run* run = function_of<Run*()>("keeps_blas_address", "client_function")();
  expect_native_calls_to_work(run);
  // Everything is inspected again once a library has gone.
  dlclose(load("writes"));
  ASSERT_NE(load("writes"), nullptr);
  expect_native_calls_to_work(run);
}

Run* found_by_client() {
  Run* found = nullptr;
  function_of<void(Run**)>("looks_up_blas", "client_find")(&found);
  return found;
}

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughAnEarlierDlsymDoToo) {
  expect_native_calls_to_work(found_by_client());
}

using LookUp = void*(void*, const char*);

TEST_IN_FRESH_PROCESS(NativeCalls, ThroughAnEarlierDlsymOfANameFromElsewhereDoToo) {
  // The second has a function that can have no detour, but no call of dlsym.
  for (const char* plugin : {"calls_blas", "links_odd_blas"}) ASSERT_NE(load(plugin), nullptr);
  void* run = function_of<LookUp>("looks_up", "client_look_up")(load("blas"), "blas_run");
  expect_native_calls_to_work(reinterpret_cast<Run*>(run));
}

TEST_IN_FRESH_PROCESS(NativeCalls, KeepTheirArgumentsAndResults) {
  Queue().computed(1, 1);
  using Mix = double(long, double, long, long, long, long, long, long, double, long);
  EXPECT_EQ(function_of<Mix>("blas", "blas_mix")(1, 3, 2, 3, 4, 5, 6, 7, 2, 8), 205.5);
}

TEST_IN_FRESH_PROCESS(NativeCalls, MoveNothingThatTheHostHasLeftAlone) {
  Queue queue;
  Word* word = queue.computed(words, 1);
  Run* run = function_of<Run>("blas", "blas_run");
  traffic.reset();
  for (int round = 0; round < 3; ++round) {
    add_natively(run, word, 1);
    queue.add(word, 1, words);
  }
  EXPECT_EQ(traffic.transfers, 0U);
  EXPECT_EQ(native_waits, 0U);
}

TEST_IN_FRESH_PROCESS(NativeCalls, HoldBackTheFaultsOfOtherThreads) {
  Word* word = Queue().computed(words, 1);
  std::future<Word> seen;
  call(function_of<Run>("blas", "blas_run"), [&] {
    seen = std::async(std::launch::async, [=] { return *word; });
    while (!shared::is_serving_host_fault()) std::this_thread::yield();
    start_native_work([=] { ++*as_seen_by_device(word); });
  });
  EXPECT_EQ(seen.get(), 2U);
  expect_on_device(word);
}

TEST_IN_FRESH_PROCESS(NativeCalls, PutOffSignalHandlers) {
  static Word* const word = Queue().computed(1, 1);
  std::signal(SIGUSR1, [](int) { ++*word; });
  call(function_of<Run>("blas", "blas_run"), [] { std::raise(SIGUSR1); });
  EXPECT_EQ(*word, 2U);
  expect_on_device(word);
}

TEST_ENDING(NativeCalls, PinOnlyWhatTheLibraryUsesOnTheHost, ExitedWithCode(0),
            "warning: some shared memory is pinned host memory: a GPU library uses it") {
  Queue queue;
  Word *scalar = queue.computed(1, 5), *array = queue.computed(1000, 1);
  call(function_of<Run>("blas", "blas_run"),
       [=] { start_native_work([=, factor = *scalar] { *as_seen_by_device(scalar) *= factor; }); });
  finish_native_work();
  EXPECT_EQ(*scalar, 25U);
  EXPECT_NE(as_seen_by_device(array), array);
}

TEST_IN_FRESH_PROCESS(NativeCalls, PinTheMemoryOfOtherDevices) {
  Word *first = Queue(0).computed(1, 1), *second = Queue(1).computed(1, 2);
  call(function_of<Run>("blas", "blas_run"), [] {});
  EXPECT_NE(as_seen_by_device(first), first);
  EXPECT_EQ(*as_seen_by_device(second), 2U);
  EXPECT_EQ(as_seen_by_device(second), second);
}

TEST_IN_FRESH_PROCESS(NativeCalls, BringBackEvictedMemory) {
  Queue queue;
  Word* word = queue.computed(words, 1);
  ASSERT_TRUE(queue.evict());
  add_natively(function_of<Run>("blas", "blas_run"), word, 1);
  ASSERT_TRUE(queue.evict());
  EXPECT_EQ(*word, 2U);
}

void expect_fallback_from(const std::function<void()>& cause, const std::string& reason) {
  Queue queue;
  Word *changed_by_host = queue.computed(1, 1), *being_changed = queue.computed(words, 2);
  ++*changed_by_host;
  queue.add(being_changed, 1, words);
  expect_on_device(changed_by_host);
  cause();
  expect_on_host(changed_by_host, 2, reason);
  expect_on_host(being_changed, 3, reason);
  expect_on_host(queue.computed(words, 4), 4, reason);
}

void expect_fallback_on_loading(const std::string& plugin, const std::string& reason) {
  expect_fallback_from([&] { ASSERT_NE(load(plugin), nullptr); }, reason);
}

TEST_ENDING(Fallback, MpiFromTheStartAndItIsSaidOnce, ExitedWithCode(0),
            "^cliffless: warning: shared memory is pinned host memory: libuses_mpi.so [^\n]*\n$") {
  load("uses_mpi");
  for (const std::size_t size : {words, std::size_t{1}})
    expect_on_host(Queue().computed(size, 1), 1, "libuses_mpi.so uses MPI");
}

TEST_IN_FRESH_PROCESS(Fallback, MpiLoadedLater) {
  expect_fallback_on_loading("uses_mpi", "libuses_mpi.so uses MPI");
}

TEST_IN_FRESH_PROCESS(Fallback, MpiLoadedBesideALibraryWithAnRpath) {
  ASSERT_NE(load("writes"), nullptr);
  expect_fallback_on_loading("uses_mpi", "libuses_mpi.so uses MPI");
}

TEST_IN_FRESH_PROCESS(Fallback, HandlerFromALibrarysConstructor) {
  expect_fallback_on_loading("handles_faults", "a library has replaced the handler of SIGSEGV");
}

TEST_IN_FRESH_PROCESS(Fallback, CallToAnUnknownUserOfTheDriver) {
  auto* name = function_of<const char*()>("calls_uses_cuda", "client_name");
  expect_fallback_from([=] { EXPECT_STREQ(name(), "libcuda.so.1"); },
                       "the program calls driver_name");
}

TEST_IN_FRESH_PROCESS(Fallback, LookupInAnUnknownUserOfTheDriver) {
  expect_fallback_from([] { function_of<void()>("uses_cuda", "driver_name"); },
                       "the program looks up driver_name");
}

TEST_IN_FRESH_PROCESS(Fallback, CallThatCannotBeTracked) {
  expect_fallback_from([] { call(function_of<Run>("blas", "blas_run_later"), [] {}); },
                       "the program calls blas_run_later");
}

TEST_IN_FRESH_PROCESS(Fallback, EarlierLookupOfAFunctionThatCannotHaveADetour) {
  for (const char* plugin : {"looks_up", "odd_blas"}) ASSERT_NE(load(plugin), nullptr);
  expect_on_host(Queue().computed(1, 1), 1,
                 "the program may hold the address of odd_count, whose calls cannot be guarded");
}

TEST_IN_FRESH_PROCESS(Fallback, EarlierLookupOfSuchAFunctionByAFileThatLinksToIt) {
  function_of<LookUp>("links_odd_blas", "client_look_up")(RTLD_DEFAULT, "odd_count");
  expect_on_host(Queue().computed(1, 1), 1,
                 "the program may hold the address of odd_count, whose calls cannot be guarded");
}

TEST_IN_FRESH_PROCESS(Fallback, EarlierLookupInAnUnknownUserOfTheDriver) {
  for (const char* plugin : {"looks_up", "uses_cuda"}) ASSERT_NE(load(plugin), nullptr);
  expect_on_host(Queue().computed(1, 1), 1,
                 "liblooks_up.so may have used libuses_cuda.so before the first shared allocation");
}

TEST_IN_FRESH_PROCESS(Fallback, LookupThatOnlyItsCallerCanResolve) {
  expect_fallback_from([] { EXPECT_NE(found_by_client(), nullptr); },
                       "the program looks up blas_run");
}

TEST_IN_FRESH_PROCESS(Fallback, AsynchronousInput) {
  auto* start = function_of<int(aiocb*)>("uses_aio", "start_reading");
  static aiocb request{};
  request.aio_fildes = -1;
  expect_fallback_from([=] { start(&request); }, "the program calls aio_read");
}

TEST_IN_FRESH_PROCESS(Fallback, ThatFailsLetsDlopenReturnAndIsThrownLater) {
  Queue().computed(1, 1);
  is_broken = true;
  EXPECT_NE(load("uses_mpi"), nullptr);
  EXPECT_THROW(shared::notice_new_libraries(), Error);
}

TEST_ENDING(Fallback, DriverThatCannotPinLaterDoesSoFromTheStart, ExitedWithCode(0),
            "its driver cannot remap memory") {
  can_move_to_host = false;
  const Word* word = Queue().computed(1, 1);
  EXPECT_EQ(as_seen_by_device(word), word);
  ASSERT_NE(load("uses_mpi"), nullptr);
  EXPECT_EQ(*word, 1U);
}

/// Why USM that exists already may not get columns. Shared memory that is new need not care.
std::optional<std::string> obstacle_to_columns() {
  expect_on_device(Queue().computed(1, 1));
  static constexpr shared::FaultListener listener{[](Address) { return false; },
                                                  [](const std::string&) { return true; }, [] {}};
  return shared::set_fault_listener(listener, {});
}

TEST_IN_FRESH_PROCESS(Loans, OneThatWasNeverMadeAllowsColumns) {
  ASSERT_NE(load("lends_memory"), nullptr);
  EXPECT_EQ(obstacle_to_columns(), std::nullopt);
}

TEST_IN_FRESH_PROCESS(Loans, AnEarlierOneToANetworkCardForbidsColumns) {
  function_of<void()>("lends_memory", "client_register")();
  EXPECT_EQ(obstacle_to_columns(), "liblends_memory.so may have called ibv_reg_mr");
}

TEST_IN_FRESH_PROCESS(Loans, AnEarlierOneThroughTheDriverDoesToo) {
  call(function_of<Run>("lends_memory", "client_run_later"), [] {});
  EXPECT_EQ(obstacle_to_columns(), "liblends_memory.so may have called blas_run_later");
}

} // namespace
} // namespace fake
