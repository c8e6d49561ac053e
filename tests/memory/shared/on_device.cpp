// Shared memory through the SYCL API, on the default device.
// Usage: shared_memory_tests [GoogleTest's flags] [operations=4000] [seed=1]
#include "fresh_process.hpp"
#include "model.hpp"

#include <sycl/sycl.hpp>

#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sys/wait.h>

namespace {

using model::Word;

std::size_t operations = 4000, seed = 1;

class Queue {
public:
  using Event = sycl::event;
  using After = const std::vector<Event>&;

  Word* allocate(std::size_t words) { return sycl::malloc_shared<Word>(words, queue); }
  void free(Word* words) { sycl::free(words, queue); }
  void wait(const Event& event) { event.wait(); }

  Event add(Word* to, Word value, std::size_t words, After after) {
    return queue.parallel_for(words, after, [=](std::size_t i) { to[i] += value; });
  }
  Event add_shifted(Word* to, std::ptrdiff_t first, Word value, std::size_t words, After after) {
    return queue.parallel_for(
        words, after, [=, global = to - first](std::size_t i) { global[first + i] += value; });
  }
  Event add_through(Word** to, Word value, std::size_t words, After after) {
    return queue.parallel_for(words, after, [=](std::size_t i) { (*to)[i] += value; });
  }
  Event accumulate(Word* to, const Word* from, std::size_t words, After after) {
    return queue.parallel_for(words, after, [=](std::size_t i) { to[i] += from[i]; });
  }
  Event add_on_host(Word* to, Word value, std::size_t words, After after) {
    return queue.submit([&](sycl::handler& group) {
      group.depends_on(after);
      group.host_task([=] { std::for_each_n(to, words, [&](Word& word) { word += value; }); });
    });
  }
  Event copy(Word* to, const Word* from, std::size_t words, After after) {
    return queue.copy(from, to, words, after);
  }
  Event fill(Word* to, Word value, std::size_t words, After after) {
    return queue.fill(to, value, words, after);
  }
  Event prefetch(Word* start, std::size_t words, After after) {
    return queue.prefetch(start, words * sizeof(Word), after);
  }

  /// Words that a kernel has just set to `value`.
  Word* computed(std::size_t words, Word value) {
    Word* result = allocate(words);
    add(result, value, words, {fill(result, 0, words, {})}).wait();
    return result;
  }

  sycl::queue queue;
};

TEST(SharedMemory, RandomOperationsMatchTheModel) {
  EXPECT_EQ(model::differences<Queue>(seed, operations, 4), 0U);
}

TEST_IN_FRESH_PROCESS(SharedMemory, NothingIsLostInAFallback) {
  const auto load = [] {
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    EXPECT_NE(dlopen((folder / "libuses_mpi.so").c_str(), RTLD_NOW), nullptr);
  };
  EXPECT_EQ(model::differences<Queue>(seed, 2000, 4, load), 0U);
}

TEST(SharedMemory, GpuDoesNotClaimAtomicAccessBesideTheHost) {
  const sycl::device device;
  EXPECT_TRUE(device.has(sycl::aspect::usm_shared_allocations));
  EXPECT_EQ(device.has(sycl::aspect::usm_atomic_shared_allocations),
            device.get_backend() == sycl::backend::ext_cliffless_cpu);
}

TEST_IN_FRESH_PROCESS(SharedMemory, NothingIsLostWhenAHostTaskTakesAnInteropHandle) {
  const auto take = [] {
    sycl::queue()
        .submit([](sycl::handler& group) { group.host_task([](const sycl::interop_handle&) {}); })
        .wait();
  };
  EXPECT_EQ(model::differences<Queue>(seed, 2000, 4, take), 0U);
}

TEST(SharedMemory, IdleMemoryMakesWayWhenTheGpuIsFull) {
  Queue own;
  if (own.queue.get_backend() != sycl::backend::ext_oneapi_cuda)
    GTEST_SKIP() << "the device has no memory of its own";
  constexpr std::size_t words = 64 << 20, bytes = words * sizeof(Word);
  Word *first = own.computed(words, 1), *second = own.computed(words, 2);
  // It leaves room for neither, once they have been evicted too.
  std::vector<void*> ballast;
  for (std::size_t size = bytes << 10; size >= bytes; size /= 2)
    while (void* block = sycl::malloc_device(size, own.queue)) ballast.push_back(block);
  EXPECT_EQ(++first[7] + second[7], 4U);
  sycl::free(ballast.back(), own.queue);
  ballast.pop_back();
  for (int round = 0; round < 2; ++round)
    for (Word* one : {first, second}) own.add(one, 1, words, {}).wait();
  EXPECT_EQ(std::count(first, first + words, 3U), std::ptrdiff_t{words - 1});
  EXPECT_EQ(std::count(second, second + words, 4U), std::ptrdiff_t{words});
  ballast.insert(ballast.end(), {first, second});
  for (void* block : ballast) sycl::free(block, own.queue);
}

TEST(SharedMemory, ContainersMayNest) {
  sycl::queue queue;
  using Row = std::vector<int, sycl::usm_allocator<int, sycl::usm::alloc::shared>>;
  std::vector<Row, sycl::usm_allocator<Row, sycl::usm::alloc::shared>> rows(queue);
  for (int length = 1; length <= 2000; ++length) rows.emplace_back(length % 20 + 1, length, queue);
  queue.parallel_for(rows.size(), [first = rows.data()](std::size_t i) { first[i].back() *= 2; });
  queue.wait();
  for (int length = 1; length <= 2000; ++length) ASSERT_EQ(rows[length - 1].back(), 2 * length);
}

TEST(SharedMemory, ReductionAddsToWhatTheHostWrote) {
  Queue own;
  Word* sum = own.allocate(1);
  for (Word start = 0; start < 3; ++start) {
    *sum = start;
    own.queue.parallel_for(sycl::range<1>(1000), sycl::reduction(sum, sycl::plus<>()),
                           [](sycl::id<1>, auto& total) { total += 2; });
    own.queue.wait();
    EXPECT_EQ(*sum, start + 2000);
  }
  own.free(sum);
}

TEST(SharedMemory, BufferMayLieInIt) {
  Queue own;
  Word* words = own.computed(100'000, 3);
  {
    sycl::buffer<Word> buffer(words, 100'000);
    own.queue.submit([&](sycl::handler& group) {
      group.parallel_for(100'000, [all = buffer.get_access(group)](std::size_t i) { ++all[i]; });
    });
  }
  EXPECT_EQ(std::count(words, words + 100'000, 4U), 100'000);
  own.free(words);
}

TEST(SharedMemory, HostWorksOnOneAllocationWhileAKernelRunsOnAnother) {
  Queue own;
  if (own.queue.get_backend() == sycl::backend::ext_cliffless_cpu)
    GTEST_SKIP() << "a small kernel runs inside its submission";
  constexpr std::size_t many = 8 << 20;
  Word *busy = own.computed(1, 1), *small = own.computed(1, 2), *large = own.computed(many, 3);
  volatile Word* signal = sycl::malloc_host<Word>(1, own.queue);
  *signal = 0;
  own.queue.single_task([=] {
    while (*signal == 0) {
    }
    *busy += *signal;
  });
  *signal = ++*small + std::count(large, large + many, 3U);
  own.queue.wait();
  EXPECT_EQ(*busy, 4 + many);
  for (Word* words : {busy, small, large, const_cast<Word*>(signal)}) own.free(words);
}

TEST(SharedMemory, FileStreamsReadAndWriteIt) {
  Queue own;
  constexpr std::size_t words = 3'000'000, bytes = words * sizeof(Word);
  Word *from = own.computed(words, 5), *to = own.computed(words, 6);
  const std::string path = testing::TempDir() + "shared_" + std::to_string(getpid());
  EXPECT_TRUE(std::ofstream(path).write(reinterpret_cast<char*>(from), bytes));
  EXPECT_TRUE(std::ifstream(path).read(reinterpret_cast<char*>(to), bytes));
  std::remove(path.c_str());
  own.accumulate(to, from, words, {}).wait();
  EXPECT_EQ(std::count(to, to + words, 10U), std::ptrdiff_t{words});
  own.free(from);
  own.free(to);
}

TEST(SharedMemory, ForkAndExecLeaveItAlone) {
  Queue own;
  Word* word = own.computed(1, 7);
  const pid_t child = fork();
  if (child == 0) _exit(execlp("true", "true", nullptr));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(*word, 7U);
  own.free(word);
}

TEST_ENDING(SharedMemory, HandlerThatOutlivesTheDriverCanReadIt, testing::ExitedWithCode(9), "") {
  static Word* word = nullptr;
  std::atexit([] { _exit(++*word); });
  word = Queue().computed(1, 8);
}

} // namespace

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) operations = std::stoull(argv[1]);
  if (argc > 2) seed = std::stoull(argv[2]);
  // A fresh process is started with a filter, and its test must be the first to look for a device.
  const bool is_filtered = GTEST_FLAG_GET(filter) != "*";
  if (!is_filtered && sycl::device::get_devices().empty()) return skipped;
  return RUN_ALL_TESTS();
}
