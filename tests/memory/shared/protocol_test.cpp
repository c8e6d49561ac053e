#include "fake_device.hpp"
#include "fresh_process.hpp"

#include "memory/shared/directory.hpp"
#include "support/error.hpp"

#include <fstream>
#include <future>
#include <set>
#include <sys/mman.h>

namespace fake {
namespace {

using namespace cliffless;

/// Too large for a pool, so each test starts with memory that has no history.
constexpr std::size_t words = 2 << 20, bytes = words * sizeof(Word);
const std::size_t page_bytes = os::page_bytes(), block_bytes = page_bytes,
                  page_words = page_bytes / sizeof(Word);

bool all_are(const Word* first, std::size_t count, Word value) {
  return std::all_of(first, first + count, [=](Word word) { return word == value; });
}

class Protocol : public testing::Test {
protected:
  Protocol() { traffic.reset(); }
  ~Protocol() override {
    queue.wait(queue.prefetch(ones, 1));
    queue.free(ones);
    queue.free(twos);
  }

  Queue queue;
  Word *ones = queue.computed(words, 1), *twos = queue.computed(words, 2);
};

TEST_F(Protocol, KernelsAloneMoveNothing) {
  for (int step = 0; step < 3; ++step) queue.wait(queue.accumulate(ones, twos, words));
  EXPECT_EQ(traffic.transfers, 0U);
  EXPECT_EQ(ones[words - 1], 7U);
}

TEST_F(Protocol, OnlyWhatTheHostTouchedComesAndOnlyWhatItWroteGoesBack) {
  ones[words / 2] += twos[words / 4] + ones[0];
  EXPECT_EQ(traffic.down, 3 * block_bytes);
  queue.wait(queue.accumulate(ones, twos, words));
  EXPECT_EQ(traffic.up, block_bytes);
  EXPECT_EQ(ones[words / 2], 6U);
}

TEST_F(Protocol, SweepInEitherDirectionRampsUp) {
  EXPECT_TRUE(all_are(ones, words, 1));
  for (std::size_t i = words; i > 0; i -= page_words) ASSERT_EQ(twos[i - 1], 2U);
  EXPECT_LE(traffic.transfers, 28U);
}

TEST_F(Protocol, AccessAllOverTakesLargerBlocks) {
  for (std::size_t i = 0; i < words; i += page_words) ASSERT_EQ(ones[i * 769 % words], 1U);
  EXPECT_LT(traffic.transfers, bytes / block_bytes / 2);
}

TEST_F(Protocol, WhatAKernelOnlyReadsStaysValidOnTheHost) {
  std::fill_n(twos, words, 5);
  queue.wait(queue.accumulate(ones, twos, words));
  traffic.reset();
  queue.wait(queue.accumulate(ones, twos, words));
  EXPECT_TRUE(all_are(twos, words, 5));
  EXPECT_EQ(traffic.transfers, 0U);
  EXPECT_EQ(ones[0], 11U);
}

TEST_F(Protocol, PageThatChangesBeforeEveryLaunchIsUploadedUntilItSettles) {
  for (int step = 0; step < 5; ++step) {
    ++twos[7];
    queue.wait(queue.accumulate(ones, twos, 8));
  }
  EXPECT_EQ(traffic.up, 5 * block_bytes);
  for (int step = 0; step < 5; ++step) queue.wait(queue.accumulate(ones, twos, 8));
  EXPECT_EQ(traffic.up, 6 * block_bytes);
  EXPECT_EQ(ones[7], 1U + (3 + 4 + 5 + 6 + 7) + 5 * 7);
}

TEST_F(Protocol, MemoryThatWasNeverWrittenIsNotFetched) {
  Word* fresh = queue.allocate(words);
  std::fill_n(fresh, words, 3);
  EXPECT_EQ(traffic.transfers, 0U);
  queue.free(fresh);
}

TEST_F(Protocol, FillUploadsOnlyThePagesThatItCoversInPart) {
  std::fill_n(ones, words, 3);
  queue.wait(queue.fill(ones + 1, 4, words - 2));
  EXPECT_EQ(traffic.up, 2 * page_words * sizeof(Word));
  EXPECT_EQ(ones[0] + ones[words - 1], 6U);
  EXPECT_TRUE(all_are(ones + 1, words - 2, 4));
}

TEST_F(Protocol, CopyReadsEachPartWhereItIs) {
  std::vector<Word> plain(words);
  ones[0] = 9;
  traffic.reset();
  queue.wait(queue.copy(plain.data(), ones, words));
  EXPECT_EQ(traffic.up, 0U);
  EXPECT_EQ(traffic.down, bytes - block_bytes);
  EXPECT_EQ(plain[0] + plain[words - 1], 10U);
}

TEST_F(Protocol, PrefetchUploadsAheadOfTheKernel) {
  ones[0] = 9;
  queue.prefetch(ones, words);
  EXPECT_EQ(traffic.up, block_bytes);
  queue.add(ones, 1, words);
  EXPECT_EQ(traffic.up, block_bytes);
  EXPECT_EQ(ones[0], 10U);
}

TEST_F(Protocol, KernelThatLoadsPointersMayReachAnyAllocation) {
  twos[5] = 7;
  auto** cell = reinterpret_cast<Word**>(ones);
  *cell = twos;
  queue.add_through(cell, 1, words);
  EXPECT_EQ(twos[5], 8U);
}

TEST_F(Protocol, ResultOfAReductionCountsAsWritten) {
  ones[0] = 7;
  const Reach::Pointer result{.offset = 8, .written = true, .in_reduction = true};
  queue.launch({twos, ones}, {.reach = {{pointer_field(0, false), result}}},
               [&] { ++*as_seen_by_device(ones); });
  EXPECT_EQ(ones[0], 8U);
}

TEST_F(Protocol, PointerThatIsInNoAllocationMayReachAny) {
  ones[0] = 7;
  queue.launch({ones - 1}, {.reach = {{pointer_field(0, true)}}},
               [&] { ++*as_seen_by_device(ones); });
  EXPECT_EQ(ones[0], 8U);
}

TEST_F(Protocol, ShiftedPointerUploadsWhatItLeadsToAndNotWhereItLands) {
  for (const std::size_t landing : {std::size_t{0}, words / 2, words}) {
    ones[0] = 7;
    twos[0] = 9;
    traffic.reset();
    queue.add_shifted(ones, ones - (twos + landing), 1, words);
    EXPECT_EQ(shared::peek(ones, sizeof(Word)), std::nullopt);
    EXPECT_EQ(shared::peek(twos, sizeof(Word)), 9U);
    EXPECT_EQ(ones[0], 8U);
  }
}

TEST_F(Protocol, LargeAllocationsAreNoWholeNumberOfMebibytesApart) {
  const std::size_t before = fake::device_bytes_in_use;
  Word *first = queue.allocate(2 << 20), *second = queue.allocate(2 << 20);
  EXPECT_NE((std::uintptr_t(first) - std::uintptr_t(second)) % (1 << 20), 0U);
  queue.free(first);
  queue.free(second);
  EXPECT_EQ(fake::device_bytes_in_use, before);
}

TEST_F(Protocol, PointerThatMayReadAnyAllocationTakesNoneFromTheHost) {
  ones[0] = 7;
  Word seen = 0;
  queue.wait(queue.launch({ones - 1}, {.reach = {{pointer_field(0, false)}}},
                          [&] { seen = *as_seen_by_device(ones); }));
  EXPECT_EQ(seen, 7U);
  EXPECT_EQ(shared::peek(ones, sizeof(Word)), 7U);
}

TEST_F(Protocol, FaultThatWaitsForAKernelHoldsUpNoOtherAllocation) {
  Word *busy = queue.computed(1, 3), *neighbour = queue.computed(1, 4);
  std::promise<void> started, released;
  queue.launch({busy}, {.reach = {{pointer_field(0, true)}}}, [&] {
    started.set_value();
    released.get_future().wait();
    ++*as_seen_by_device(busy);
  });
  auto seen = std::async(std::launch::async, [&] { return *busy; });
  started.get_future().wait();
  Queue other;
  other.add(neighbour, 1, 1);
  EXPECT_EQ(*neighbour + ones[0], 6U);
  released.set_value();
  EXPECT_EQ(seen.get(), 4U);
  queue.free(busy);
  queue.free(neighbour);
}

TEST_F(Protocol, MemoryThatAnotherDeviceUsesMovesToTheHost) {
  ones[0] = 7;
  Queue other(1);
  other.wait(other.add(ones, 1, words));
  EXPECT_EQ(as_seen_by_device(ones), ones);
  EXPECT_NE(as_seen_by_device(twos), twos);
  EXPECT_EQ(ones[0] + ones[words - 1], 10U);
}

/// Each of its allocations takes 10 MiB of the device.
void leave_room_for(std::size_t allocations) { device_capacity = allocations * 10 * mebibyte; }

TEST_IN_FRESH_PROCESS(Eviction, ProgramMayHaveMoreSharedMemoryThanTheDevice) {
  leave_room_for(2);
  Queue queue;
  std::array<Word*, 5> all{};
  for (Word*& one : all) one = queue.computed(words, 1);
  for (Word round = 0; round < 2; ++round)
    for (Word* one : all) {
      ++one[words / 2];
      queue.add(one, 1, words);
      EXPECT_NE(as_seen_by_device(one), one);
    }
  for (Word* one : all) EXPECT_EQ(one[0] + one[words / 2] + one[words - 1], 3U + 5 + 3);
  EXPECT_TRUE(shared::remarks().empty());
  for (Word* one : all) queue.free(one);
  EXPECT_EQ(device_bytes_in_use, 0U);
}

TEST_IN_FRESH_PROCESS(Eviction, TakesTheLeastRecentlyUsedAndMovesOnlyWhatWasWritten) {
  leave_room_for(2);
  Queue queue;
  Word *used = queue.computed(words, 1), *untouched = queue.allocate(words);
  queue.add(used, 1, words);
  traffic.reset();
  EXPECT_FALSE(queue.evict(3 * bytes)) << "that would not fit anyway";
  EXPECT_TRUE(queue.evict(bytes));
  EXPECT_EQ(as_seen_by_device(untouched), untouched);
  EXPECT_NE(as_seen_by_device(used), used);
  EXPECT_EQ(traffic.transfers, 0U);
}

TEST_IN_FRESH_PROCESS(Eviction, WhatOneKernelCannotFitIsPinned) {
  leave_room_for(1);
  Queue queue;
  Word *ones = queue.computed(words, 1), *twos = queue.computed(words, 2);
  queue.wait(queue.accumulate(ones, twos, words));
  EXPECT_TRUE(all_are(ones, words, 3));
  EXPECT_TRUE(shared::remarks().at(0).ends_with("needs more memory than the device has"));
}

TEST_IN_FRESH_PROCESS(Eviction, WhatIsLargerThanTheDeviceIsPinnedAtOnce) {
  leave_room_for(1);
  Word* vast = Queue().allocate(10 * words);
  *as_seen_by_device(vast) = 3;
  EXPECT_EQ(*vast, 3U);
  EXPECT_TRUE(shared::remarks().at(0).ends_with("the device is full"));
}

TEST_F(Protocol, SizeThatNoMachineHasIsAnError) {
  EXPECT_THROW(queue.allocate(std::size_t{1} << 60), cliffless::Error);
}

TEST_F(Protocol, SmallAllocationsArePooledAlignedAndApart) {
  const std::size_t before = device_bytes_in_use;
  std::set<Word*> all;
  for (int count = 0; count < 100'000; ++count) all.insert(queue.allocate(16));
  EXPECT_LT(device_bytes_in_use - before, 40 * mebibyte);
  EXPECT_EQ(all.size(), 100'000U);
  for (const std::size_t alignment : {128, 512, 1 << 16, 1 << 23}) {
    Word* aligned = *all.insert(queue.allocate(32, alignment)).first;
    EXPECT_EQ(address_of(aligned) % alignment, 0U);
    EXPECT_FALSE(all.contains(aligned + 32)) << "one past the end is another's start";
  }
  for (Word* allocation : all) queue.free(allocation);
  EXPECT_LE(device_bytes_in_use, before + 16 * mebibyte);
}

std::size_t mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator(maps), {}, '\n');
}

std::size_t mapping_limit() {
  std::size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return limit;
}

constexpr std::size_t greatest_limit_to_exhaust = 1 << 20;

TEST_F(Protocol, ScatteredAccessLeavesMappingsForTheProgram) {
  const std::size_t touches = mapping_limit() / 6, stride = 128 * page_words;
  if (touches > 20'000) GTEST_SKIP() << "this system has too many mappings to use up";
  Word* vast = queue.allocate(touches * stride);
  for (std::size_t i = 0; i < touches; ++i) vast[i * stride] = i;
  EXPECT_LT(mapping_count(), mapping_limit() / 4 + 1000);
  for (std::size_t i = 0; i < touches; i += 97) ASSERT_EQ(vast[i * stride], i);
  queue.free(vast);
}

TEST_F(Protocol, ProcessWithoutMappingsLosesNothing) {
  const std::size_t limit = mapping_limit();
  if (limit > greatest_limit_to_exhaust)
    GTEST_SKIP() << "this system has too many mappings to use up";
  twos[0] = 5;
  auto* hog = static_cast<Word*>(mmap(nullptr, 2 * limit * page_bytes, PROT_NONE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::size_t page = 1;
  const auto use_up_mappings = [&] {
    while (mprotect(hog + page * page_words, page_bytes, PROT_READ) == 0) page += 2;
  };
  use_up_mappings();
  ones[words / 2] = 7;
  const std::size_t downloaded = traffic.down;
  queue.wait(queue.fill(ones + words / 4, 3, 1));
  const Word sum = ones[words / 2] + ones[words / 4] + ones[0] + twos[0];
  munmap(hog, 2 * limit * page_bytes);
  EXPECT_GE(downloaded, bytes);
  EXPECT_EQ(sum, 16U);
}

TEST(Model, RandomOperationsMatch) { EXPECT_EQ(model::differences<Queue>(1, 20'000, 4), 0U); }

TEST_IN_FRESH_PROCESS(Model, RandomOperationsMatchOnASmallDevice) {
  device_capacity = 48 * mebibyte;
  const std::jthread evictor([](const std::stop_token& token) {
    for (Queue queue; !token.stop_requested(); std::this_thread::yield()) queue.evict();
  });
  EXPECT_EQ(model::differences<Queue>(3, 600, 4), 0U);
}

TEST_IN_FRESH_PROCESS(Model, RandomOperationsMatchAcrossAFallback) {
  EXPECT_EQ(model::differences<Queue>(2, 4000, 4, [] { shared::fall_back("a test"); }), 0U);
  EXPECT_EQ(device_bytes_in_use, 0U);
}

} // namespace
} // namespace fake
