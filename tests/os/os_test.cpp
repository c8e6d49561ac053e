#include "../devices/helpers.hpp"
#include "os/exit_handlers.hpp"
#include "os/fault_ranges.hpp"
#include "os/fiber.hpp"
#include "os/files.hpp"
#include "os/libraries.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/mappings.hpp"
#include "os/process.hpp"
#include "os/threads.hpp"

#include <future>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cliffless::test {
namespace {

TEST(CpuQuota, IsTheTightestOfTheGroupAndItsParentsRoundedUp) {
  const TemporaryFolder root;
  const os::ControlGroups groups{root.write("membership", "0::/a/b\n"), root.path()};
  root.write("a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(groups.quota_in_cores(), std::nullopt);
  root.write("cpu.max", "800000 100000\n");
  EXPECT_EQ(groups.quota_in_cores(), 8U);
  root.write("a/cpu.max", "250000 100000\n");
  EXPECT_EQ(groups.quota_in_cores(), 3U);
}

TEST(CpuQuota, IsReadFromVersionOneGroups) {
  const TemporaryFolder root;
  const os::ControlGroups groups{root.write("membership", "5:cpuset:/other\n4:cpu,cpuacct:/job\n"),
                                 root.path()};
  for (const auto& [group, quota] : {std::pair{"", "-1"}, {"job", "400000"}, {"other", "100000"}}) {
    root.write(std::string("cpu/") + group + "/cpu.cfs_quota_us", quota);
    root.write(std::string("cpu/") + group + "/cpu.cfs_period_us", "100000");
  }
  EXPECT_EQ(groups.quota_in_cores(), 4U);
}

TEST(MemoryLeft, IsWhatTheTightestGroupLeavesOnceIdleFilesAreDropped) {
  const TemporaryFolder root;
  const os::ControlGroups groups{root.write("membership", "0::/a/b\n"), root.path()};
  root.write("a/b/memory.max", "max\n");
  EXPECT_EQ(groups.memory_left(), std::nullopt);
  root.write("a/memory.max", "1000\n");
  root.write("a/memory.current", "900\n");
  root.write("a/memory.stat", "anon 600\nactive_file 100\ninactive_file 200\n");
  EXPECT_EQ(groups.memory_left(), 300U);
  EXPECT_EQ(groups.memory_limit(), 1000U);
}

TEST(Mappings, PagesMoveWithTheirContentsToTheSamePlaceInAHugePage) {
  const std::size_t bytes = 3 * os::page_bytes(), huge = os::huge_page_bytes();
  const AddressRange from = os::map(bytes, os::Access::read_write);
  const AddressRange to = os::map_aligned(bytes, os::Access::none, huge, from.begin);
  EXPECT_EQ(to.begin % huge, from.begin % huge);
  from.data()[bytes - 1] = std::byte{7};
  ASSERT_TRUE(os::move_pages(from, to.begin, os::Source::unmapped));
  EXPECT_EQ(to.data()[bytes - 1], std::byte{7});
  os::unmap(to);
}

TEST(FaultRanges, ReachUpToTheAddressLimit) {
  const AddressRange last{os::address_limit() - os::fault_range_granule, os::address_limit()};
  EXPECT_LT(address_of(&last), os::address_limit());
  os::add_fault_range(last);
  EXPECT_TRUE(os::in_fault_range(last.end - 1));
  EXPECT_FALSE(os::in_fault_range(last.end));
  os::remove_fault_range(last);
  EXPECT_FALSE(os::in_fault_range(last.begin));
}

TEST(Threads, WorkerHasItsOwnStackAndRunsItsExitActions) {
  static std::promise<void> exited;
  const int on_main_stack = 0;
  os::start_worker_thread("test", 8 * mebibyte, [&] {
    EXPECT_TRUE(os::is_on_this_threads_stack(address_of(__builtin_frame_address(0))));
    EXPECT_FALSE(os::is_on_this_threads_stack(address_of(&on_main_stack)));
    os::at_thread_exit([] { exited.set_value(); });
  });
  exited.get_future().wait();
}

TEST(Threads, MutexKnowsItsOwner) {
  std::mutex mutex;
  EXPECT_EQ(os::owner_of(mutex), 0);
  const std::lock_guard lock(mutex);
  EXPECT_EQ(os::owner_of(mutex), os::thread_id());
}

TEST(Fibers, ResumeWhereTheyLeftOff) {
  static os::Fiber outer, inner;
  static std::string steps;
  const auto body = [] {
    steps += 'a';
    inner.switch_to(outer);
    steps += 'c';
  };
  const AddressRange stack = os::reserve_stack(mebibyte, os::page_bytes());
  ASSERT_TRUE(os::grow_stack(stack, mebibyte));
  inner.start(stack, body, outer);
  outer.switch_to(inner);
  steps += 'b';
  outer.switch_to(inner);
  EXPECT_EQ(steps, "abc");
}

TEST(Libraries, MissingOneSaysWhy) {
  const os::Library library("libabsent.so.1");
  EXPECT_FALSE(library);
  EXPECT_TRUE(library.error().starts_with("libabsent.so.1"));
  EXPECT_EQ(library.symbol("malloc"), nullptr);
}

TEST(Libraries, BuildIdIsTheLinkers) { EXPECT_EQ(os::own_build_id(), "\x01\x23\x45\x67"); }

TEST(Files, AppendingFollowsNoLink) {
  const TemporaryFolder folder;
  const std::string file = folder.write("file", "a"), link = folder.path() + "/link";
  std::filesystem::create_symlink(file, link);
  os::append_to_own_file(file, "b");
  os::append_to_own_file(link, "c");
  EXPECT_EQ(read_file(file), "ab");
}

TEST(LockOrderDeathTest, AWrongOrderEndsTheProcess) {
  os::CheckedMutex<os::Rank::queue> queue;
  os::CheckedMutex<os::Rank::leaf> leaf, other_leaf;
  const std::lock_guard lock(leaf);
  EXPECT_DEATH(queue.lock(), "lock order");
  EXPECT_DEATH(other_leaf.lock(), "lock order");
}

TEST(LockOrder, AllowsLaterRanksSeveralStoresAndScopedLocks) {
  os::CheckedMutex<os::Rank::column_store> first_store, second_store;
  os::CheckedMutex<os::Rank::device_state> first_stream, second_stream;
  for (int round = 0; round < 2; ++round) {
    const std::lock_guard first(first_store), second(second_store);
    const std::scoped_lock both(first_stream, second_stream);
  }
}

TEST(ExitHandlers, ALibraryThatHasLostThemIsNotUnloaded) {
  const os::LoadingWithoutExitHandlers loading;
  void* library = dlopen(LIBRARY_WITH_THREAD, RTLD_LAZY);
  ASSERT_NE(library, nullptr);
  dlclose(library);
  EXPECT_NE(dlopen(LIBRARY_WITH_THREAD, RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

template <char letter> void print() { std::fputc(letter, stderr); }

TEST(LifecycleDeathTest, PhasesRunInTheirOrderWhicheverRegistersFirst) {
  const auto fork_and_exit = [] {
    static constexpr os::ForkHandlers early{print<'a'>, print<'c'>}, late{print<'b'>, print<'d'>};
    os::at_fork(os::ForkPhase::recorder, late);
    os::at_fork(os::ForkPhase::columns, early);
    os::at_exit(os::ExitPhase::finish_host_tasks, print<'e'>);
    os::at_exit(os::ExitPhase::deliver_errors, print<'f'>);
    const pid_t child = fork();
    if (child != 0) waitpid(child, nullptr, 0);
    std::exit(0);
  };
  EXPECT_EXIT(fork_and_exit(), testing::ExitedWithCode(0), "^abcdef$");
}

} // namespace
} // namespace cliffless::test
