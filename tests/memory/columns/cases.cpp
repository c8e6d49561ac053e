// Ways to spell records, and observers that the random test cannot have.
// Usage: layout_tests [operations of the random test=600] [its seed=1]
#include "support.hpp"

#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <future>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <numeric>
#include <sstream>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

namespace fs = std::filesystem;
using sycl::usm::alloc;
using Word = std::uint32_t;

fs::path dump;
std::size_t earlier_remarks = 0;

/// Runs a test in a process of its own, since what it does to columns is for good.
#define TEST_APART(name)                                                                           \
  void name##Apart();                                                                              \
  TEST(LayoutDeathTest, name) {                                                                    \
    GTEST_FLAG_SET(death_test_style, "threadsafe");                                                \
    EXPECT_EXIT((name##Apart(), std::exit(HasFailure())), testing::ExitedWithCode(0), "");         \
  }                                                                                                \
  void name##Apart()

/// Runs `work(records, i)` twice on a buffer and on a vector, and expects columns and equal bytes.
template <typename Record, typename Work>
void check_spelling(std::size_t count, const std::string& columns, Work work) {
  std::vector<Record> expected(count);
  auto* bytes = reinterpret_cast<std::uint8_t*>(expected.data());
  for (std::size_t i = 0; i < count * sizeof(Record); ++i) bytes[i] = i * 7 % 61;
  std::vector<Record> seen = expected;
  {
    sycl::queue queue;
    sycl::buffer records(seen);
    for (int round = 0; round < 2; ++round) {
      for (std::size_t i = 0; i < count / 4; ++i) work(expected, i);
      queue.submit([&](sycl::handler& group) {
        const sycl::accessor all(records, group);
        group.parallel_for(count / 4, [=](std::size_t i) { work(all, i); });
      });
    }
  }
  EXPECT_EQ(std::memcmp(seen.data(), bytes, count * sizeof(Record)), 0);
  EXPECT_TRUE(has_remark("keeps " + columns)) << remarks();
}

struct Body {
  struct {
    Word x, y, z;
  } position, velocity;
  std::uint16_t kind;
  bool is_alive;
  std::uint64_t serial;
};

TEST(Layout, NestedStructsGetAColumnForEachFieldThatIsUsed) {
  check_spelling<Body>(
      1001, "10 of each record's 40 bytes in 3 columns",
      [](auto& p, std::size_t i) { p[i].position.y += p[i + 1].velocity.z + p[i].kind; });
}

TEST(Layout, AStructThatIsCopiedWholeGetsColumnsForThePartThatIsUsed) {
  check_spelling<Body>(1102, "12 of each record's 40 bytes in 2 columns",
                       [](auto& p, std::size_t i) {
                         Body body = p[i];
                         body.serial += body.velocity.x;
                         p[i] = body;
                       });
}

TEST(Layout, AChoiceBetweenFieldsUsesTheColumnsOfBoth) {
  check_spelling<Body>(
      1203, "8 of each record's 40 bytes in 2 columns",
      [](auto& p, std::size_t i) { (i % 3 == 0 ? p[i].position.x : p[i].velocity.y) += 5; });
}

TEST(Layout, TheMisalignedFieldsOfAPackedStructGetWholeColumns) {
  struct [[gnu::packed]] Entry {
    std::uint8_t tag;
    Word count;
    std::uint64_t total;
  };
  check_spelling<Entry>(1405, "12 of each record's 13 bytes in 2 columns",
                        [](auto& p, std::size_t i) { p[i].total += p[i].count; });
}

TEST(Layout, TheElementsOfAVecAreFields) {
  check_spelling<sycl::uint4>(1304, "8 of each record's 16 bytes in 2 columns",
                              [](auto& p, std::size_t i) {
                                const sycl::uint4 whole = p[i];
                                p[i].w() = whole.y() + 1;
                              });
}

TEST(Layout, PackedTriplesWithIndicesOf32BitsAreRecords) {
  check_spelling<Word>(4005, "8 of each record's 12 bytes in 2 columns",
                       [](auto& p, std::size_t i) { p[3 * int(i) + 2] += p[3 * unsigned(i)]; });
}

TEST(Layout, TheIntegersOfALaunchRevealRecords) {
  check_spelling<std::uint16_t>(6006, "4 of each record's 8 bytes in 2 columns",
                                [stride = 4, fields = 2, first = 1](auto& p, std::size_t i) {
                                  for (int k = 0; k < fields; ++k)
                                    p[stride * i + first + k] += k + 1;
                                });
}

TEST(Layout, TheRowsOfANarrowTableAreRecords) {
  sycl::buffer<int, 2> table(sycl::range<2>(999, 5));
  sycl::queue queue;
  queue.submit([&](sycl::handler& group) { group.fill(sycl::accessor(table, group), 7); });
  queue.submit([&](sycl::handler& group) {
    const sycl::accessor rows(table, group);
    group.parallel_for(sycl::nd_range<1>(999, 37), [=](sycl::nd_item<1> item) {
      const unsigned row = item.get_global_id(0);
      rows[row][3] += row;
    });
  });
  const sycl::host_accessor rows(table);
  for (int row = 0; row < 999; ++row) ASSERT_EQ(rows[row][3] - rows[row][2], row);
  EXPECT_TRUE(has_remark("keeps 4 of each record's 20 bytes in 1 column")) << remarks();
}

/// An allocation in which kernels have raised one field, so that only its column is current.
class Counters {
public:
  struct Record {
    Word count, others[3];
  };

  Counters(alloc kind, std::size_t mebibytes, int rounds = 3)
      : size((mebibytes << 20) / sizeof(Record)), records(sycl::malloc<Record>(size, queue, kind)) {
    queue.memset(records, 0, size * sizeof(Record)).wait();
    for (int round = 0; round < rounds; ++round) raise();
  }
  ~Counters() { sycl::free(records, queue); }

  void raise() {
    queue.parallel_for(size, [p = records](std::size_t i) { ++p[i].count; }).wait();
    ++expected;
  }
  Word copied() {
    Word count = 0;
    queue.copy(&records[size / 2].count, &count, 1).wait();
    return count;
  }
  bool is_on_cpu() const { return queue.get_backend() == sycl::backend::ext_cliffless_cpu; }

  sycl::queue queue = in_order_queue();
  const std::size_t size;
  Record* const records;
  Word expected = 0;
};

const std::string counted = "keeps 4 of each record's 16 bytes";

TEST(Layout, ASystemCallThatIsNotRedirectedSeesTheSharedMemoryOfACpu) {
  Counters counters(alloc::shared, 5);
  if (!counters.is_on_cpu()) GTEST_SKIP();
  EXPECT_TRUE(has_remark(counted)) << remarks();
  const int file = memfd_create("count", 0);
  Word seen = 0;
  EXPECT_EQ(syscall(SYS_write, file, &counters.records[77777].count, sizeof seen), 4);
  EXPECT_EQ(pread(file, &seen, sizeof seen, 0), 4);
  EXPECT_EQ(seen, counters.expected);
  close(file);
}

TEST(Layout, TheHostReadsNoStaleCopyOnceThereAreColumnsAgain) {
  Counters counters(alloc::shared, 26);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(counters.records[4321].count, counters.expected);
    counters.raise();
  }
}

TEST(Layout, AForkedChildSeesTheMemoryOfACpu) {
  Counters counters(alloc::device, 6);
  if (!counters.is_on_cpu()) GTEST_SKIP();
  EXPECT_TRUE(has_remark(counted)) << remarks();
  const pid_t child = fork();
  if (child == 0) _exit(counters.records[55555].count);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, W_EXITCODE(3, 0));
  counters.raise();
  EXPECT_EQ(counters.copied(), 4U);
}

TEST(Layout, TheHostCanAnswerAKernelThatWaitsForIt) {
  using Flag = sycl::atomic_ref<Word, sycl::memory_order::seq_cst, sycl::memory_scope::system>;
  Counters counters(alloc::device, 7);
  // The first launch of a kernel on a GPU may wait for those that are running.
  Word* flag = sycl::malloc_host<Word>(1, counters.queue);
  for (const Word start : {1, 0}) {
    *flag = start;
    counters.queue.parallel_for(4096, [=, p = counters.records](std::size_t i) {
      while (Flag(*flag).load() == 0) {
      }
      ++p[i].others[0];
    });
    if (start == 0 && counters.is_on_cpu()) {
      counters.queue.parallel_for(counters.size,
                                  [p = counters.records](std::size_t i) { ++p[i].count; });
      EXPECT_EQ(counters.records[9].others[2], 0U);
    }
    Flag(*flag).store(1);
    counters.queue.wait();
  }
  EXPECT_TRUE(has_remark("may wait for the host")) << remarks();
  sycl::free(flag, counters.queue);
}

TEST(Layout, HostUsmAndTheMemoryOfUseHostPtrKeepTheirLayout) {
  const Counters counters(alloc::host, 8);
  EXPECT_EQ(counters.records[5].count, 3U);
  std::vector<Counters::Record> own(5000);
  sycl::buffer tied(own.data(), sycl::range(own.size()), {sycl::property::buffer::use_host_ptr()});
  if (counters.is_on_cpu()) {
    sycl::queue()
        .submit([&](sycl::handler& group) {
          const sycl::accessor p(tied, group);
          group.parallel_for(own.size(), [=](std::size_t i) { ++p[i].count; });
        })
        .wait();
    EXPECT_EQ(own[5].count, 1U);
  }
  EXPECT_FALSE(has_remark(counted)) << remarks();
}

TEST(Layout, AKernelSeesThePointersThatTheProgramHas) {
  Counters counters(alloc::device, 9);
  auto* seen = sycl::malloc_host<Word*>(2, counters.queue);
  counters.queue
      .parallel_for(2,
                    [=, p = counters.records](std::size_t i) {
                      seen[i] = &p[i].count;
                      ++p[i].count;
                    })
      .wait();
  EXPECT_EQ(seen[1], &counters.records[1].count);
  EXPECT_TRUE(has_remark(counted)) << remarks();
  EXPECT_FALSE(has_remark("gives up")) << remarks();
  sycl::free(static_cast<void*>(seen), counters.queue);
}

TEST(Layout, AShiftedPointerLeavesTheColumnsWhereItLandsAlone) {
  Counters slab(alloc::device, 18), other(alloc::device, 19);
  const auto distance = [](const void* from, const void* to) {
    return (std::intptr_t(to) - std::intptr_t(from)) / std::intptr_t(sizeof(Counters::Record));
  };
  for (const std::size_t landing : {other.size / 2, std::size_t{0}, other.size}) {
    const std::intptr_t first = distance(other.records + landing, slab.records);
    slab.raise();
    slab.queue.parallel_for(slab.size, [first, global = slab.records - first](std::size_t i) {
      ++global[first + i].count;
    });
    EXPECT_EQ(slab.copied(), ++slab.expected);
  }
  EXPECT_TRUE(has_remark("18 MiB: its pointer is shifted out of it")) << remarks();
  EXPECT_FALSE(has_remark("19 MiB gives up")) << remarks();
  EXPECT_EQ(other.copied(), other.expected);
}

TEST(Layout, AnIndexMayComeBackToItsRecordByOverflow) {
  Counters counters(alloc::device, 20);
  Counters::Record* inside = counters.records + 100;
  const std::size_t first =
      (std::uintptr_t(counters.records) - std::uintptr_t(inside)) / sizeof(Counters::Record);
  counters.queue.parallel_for(counters.size, [=](std::size_t i) { ++inside[first + i].count; });
  EXPECT_EQ(counters.copied(), 4U);
}

TEST(Layout, GathersAndGuardedNeighboursUseColumns) {
  Counters counters(alloc::device, 21);
  auto* index = sycl::malloc_device<std::size_t>(counters.size, counters.queue);
  counters.queue.parallel_for(counters.size, [=](std::size_t i) { index[i] = i ^ 5; });
  counters.queue.parallel_for(counters.size,
                              [=, p = counters.records](std::size_t i) { ++p[index[i]].count; });
  const int size = counters.size - 1;
  counters.queue.parallel_for(4 * counters.size, [=, p = counters.records + 1](std::size_t i) {
    if (const int at = int(i) - 2 * size; at >= 0 && at < size) ++p[at].count;
  });
  EXPECT_EQ(counters.copied(), 5U);
  EXPECT_FALSE(has_remark("declared layout")) << remarks();
  sycl::free(index, counters.queue);
}

TEST(Layout, ColumnsMakeWayForAnAllocationThatFails) {
  Counters counters(alloc::device, 10);
  EXPECT_EQ(sycl::malloc_device(std::size_t{1} << 46, counters.queue), nullptr);
  EXPECT_TRUE(has_remark("gives up its columns: the program needs the memory")) << remarks();
  EXPECT_EQ(counters.copied(), 3U);
}

TEST_APART(LoadingMpiEndsTheColumnsOfUsm) {
  Counters device(alloc::device, 11), shared(alloc::shared, 12);
  EXPECT_TRUE(has_remark(counted));
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  ASSERT_TRUE(dlopen((folder / "../../shared/libuses_mpi.so").c_str(), RTLD_NOW));
  EXPECT_TRUE(has_remark("11 MiB gives up its columns: libuses_mpi.so uses MPI"));
  EXPECT_EQ(shared.records[99].count, 3U);
  EXPECT_EQ(Counters(alloc::device, 13).copied(), 3U);
  EXPECT_TRUE(has_remark("13 MiB keeps its layout: libuses_mpi.so uses MPI"));
  EXPECT_EQ(device.copied(), 3U);
}

TEST_APART(NativeHandlesEndColumnsOnlyWhereCallsAreNotWatched) {
  Counters counters(alloc::device, 14);
  EXPECT_TRUE(has_remark(counted));
  counters.queue.submit([](sycl::handler& group) { group.host_task([](sycl::interop_handle) {}); });
  EXPECT_EQ(has_remark("gives up its columns"),
            counters.queue.get_backend() == sycl::backend::opencl);
  counters.raise();
  EXPECT_EQ(counters.copied(), 4U);
}

/// Makes this process like an ordinary user's. False if that cannot be done, or does not matter.
bool forbid_userfaultfd() {
  sock_filter refusal[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(refusal), refusal};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 &&
         sycl::device().get_backend() == sycl::backend::ext_cliffless_cpu;
}

TEST_APART(WithoutUserfaultfdEveryObserverSeesUsmThatHasColumns) {
  if (!forbid_userfaultfd()) return;
  for (const auto& [kind, mebibytes] : {std::pair(alloc::device, 15), {alloc::shared, 16}}) {
    Counters counters(kind, mebibytes);
    EXPECT_TRUE(has_remark(std::to_string(mebibytes) + " MiB " + counted)) << remarks();
    Word* const count = &counters.records[77777].count;
    const int file = memfd_create("count", 0);
    const auto in_file = [&] {
      Word seen = 0;
      EXPECT_EQ(pread(file, &seen, sizeof seen, 0), 4);
      return seen;
    };
    const std::function<Word()> observers[] = {
        [&] { return pwrite(file, count, sizeof *count, 0) == 4 ? in_file() : 0; },
        [&] { return syscall(SYS_pwrite64, file, count, sizeof *count, 0) == 4 ? in_file() : 0; },
        [&] {
          return getcwd(reinterpret_cast<char*>(count + 1), 12) || errno != EFAULT ? *count : 0;
        },
        [&] { return std::async(std::launch::async, [&] { return *count; }).get(); },
        [&] {
          if (fork() == 0) _exit(*count);
          int status = 0;
          wait(&status);
          return Word(WEXITSTATUS(status));
        }};
    for (const std::function<Word()>& observe : observers) {
      counters.raise();
      EXPECT_EQ(observe(), counters.expected) << "observer " << &observe - observers;
    }
  }
}

TEST_APART(WithoutUserfaultfdTheProgramMayProtectUsmThatHasColumns) {
  if (!forbid_userfaultfd()) return;
  Counters counters(alloc::shared, 5);
  EXPECT_TRUE(has_remark(counted)) << remarks();
  volatile Word* const count = &counters.records[77777].count;
  const std::size_t page = getpagesize();
  void* start = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(count) / page * page);
  ASSERT_EQ(mprotect(start, page, PROT_READ), 0);
  ASSERT_EQ(+*count, counters.expected);
  std::signal(SIGSEGV, [](int) { _exit(testing::Test::HasFailure()); });
  *count = 0;
  ADD_FAILURE() << "the store has not faulted";
}

TEST_APART(WithoutUserfaultfdColumnsWaitForAReadThatHasBegun) {
  if (!forbid_userfaultfd()) return;
  Counters counters(alloc::shared, 5, /*rounds=*/0);
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  Word* const target = &counters.records[99].others[1];
  std::promise<pid_t> thread;
  std::future<ssize_t> result = std::async(std::launch::async, [&] {
    thread.set_value(gettid());
    return read(ends[0], target, sizeof *target);
  });
  const std::string state = "/proc/self/task/" + std::to_string(thread.get_future().get());
  for (long call = -1; call != SYS_read;)
    if (!(std::ifstream(state + "/syscall") >> call)) call = -1;

  for (int round = 0; round < 3; ++round) counters.raise();
  const Word sent = 12345;
  EXPECT_EQ(write(ends[1], &sent, sizeof sent), 4);
  EXPECT_EQ(result.get(), 4);
  counters.raise();
  EXPECT_TRUE(has_remark(counted)) << remarks();
  EXPECT_EQ(*target, sent);
}

TEST_APART(WithoutUserfaultfdRandomOperationsAgreeWithAPlainModel) {
  if (forbid_userfaultfd()) play_random_operations(operation_count / 3);
}

/// A timer's handler reads the array, whatever the thread that it interrupts is doing.
void check_signal_handler() {
  static Counters* counters = nullptr;
  static std::atomic<unsigned> reads = 0, wrong_reads = 0;
  Counters own(alloc::shared, 4);
  if (!own.is_on_cpu()) return;
  counters = &own;
  std::signal(SIGALRM, [](int) {
    wrong_reads += counters->records[4321].others[0] != 0;
    ++reads;
  });
  while (reads < 100) {
    const unsigned before = reads;
    ualarm(50 + before * 37 % 3000, 0);
    while (reads == before) own.raise();
  }
  EXPECT_EQ(wrong_reads, 0U);
  EXPECT_EQ(own.records[4321].count, own.expected);
}

TEST_APART(ASignalHandlerMayReadUsmThatHasColumns) { check_signal_handler(); }

TEST_APART(WithoutUserfaultfdASignalHandlerMayReadUsmThatHasColumns) {
  if (forbid_userfaultfd()) check_signal_handler();
}

TEST_APART(TheProgramMayCloseAndReuseEveryDescriptor) {
  Counters earlier(alloc::shared, 5);
  // A GPU's driver has descriptors of its own.
  if (!earlier.is_on_cpu()) return;
  EXPECT_TRUE(has_remark(counted)) << remarks();
  // The parent of a death test listens on a pipe.
  const int null = open("/dev/null", O_RDWR);
  for (int file = 3; file < 256; ++file)
    if (struct stat status{}; fstat(file, &status) != 0 || !S_ISFIFO(status.st_mode))
      dup2(null, file);
  EXPECT_EQ(earlier.records[77777].count, earlier.expected);

  const Counters later(alloc::device, 7);
  EXPECT_TRUE(has_remark("of 7 MiB " + counted)) << remarks();
  EXPECT_EQ(later.records[77777].count, later.expected);
}

TEST_APART(AHandlerAtExitSeesCurrentValues) {
  // The conversion back then needs the driver's compiler.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  static Counters* counters = nullptr;
  std::atexit([] { _exit(counters->records[99].count == 3 ? 0 : 1); });
  counters = new Counters(alloc::shared, 4);
}

TEST_APART(TheSettingSwitchesItOff) {
  setenv("CLIFFLESS_DISABLE", "layout", 1);
  EXPECT_EQ(Counters(alloc::device, 17).copied(), 3U);
  EXPECT_EQ(remarks(), "");
}

class ForgetRemarks : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo&) override { earlier_remarks += remarks().size(); }
};

} // namespace

std::string remarks() {
  std::ostringstream text;
  text << std::ifstream(dump / "layout.txt").rdbuf();
  return text.str().substr(earlier_remarks);
}

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) operation_count = std::stoull(argv[1]);
  if (argc > 2) first_seed = std::stoull(argv[2]);
  // The processes of TEST_APART dump into a folder within their parent's.
  const char* outer = std::getenv("CLIFFLESS_DUMP");
  dump = (outer ? outer : fs::temp_directory_path()) / ("layout." + std::to_string(getpid()));
  setenv("CLIFFLESS_DUMP", dump.c_str(), 1);
  setenv("CLIFFLESS_LAYOUT", "eager", 1);
  // Those are started with a filter, and their test must be the first to look for a device.
  const bool is_filtered = GTEST_FLAG_GET(filter) != "*";
  if (!is_filtered && sycl::device::get_devices().empty()) return skipped;
  testing::UnitTest::GetInstance()->listeners().Append(new ForgetRemarks);
  const int status = RUN_ALL_TESTS();
  if (!outer) fs::remove_all(dump);
  return status;
}
