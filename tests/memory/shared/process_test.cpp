// Shared memory beside the rest of a process: system calls, signals and children.
#include "fake_device.hpp"
#include "fresh_process.hpp"

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <future>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

extern "C" {
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
size_t __fread_chk(void*, size_t, size_t, size_t, FILE*);
}

namespace fake {
namespace {

using testing::ExitedWithCode;
using testing::KilledBySignal;
using namespace cliffless;

/// More than one staging buffer holds.
constexpr std::size_t words = 1'200'000;
constexpr ssize_t bytes = words * sizeof(Word);

class InputAndOutput : public testing::Test {
protected:
  InputAndOutput() { std::iota(from, from + words, 0); }
  ~InputAndOutput() override {
    queue.free(from);
    queue.free(to);
    std::fclose(stream);
  }

  /// Checks that data which only the device has gets out and back in.
  void round_trip(const std::function<ssize_t()>& out, const std::function<ssize_t()>& in,
                  ssize_t size = bytes) {
    queue.add(from, 1, words);
    queue.wait(queue.fill(to, 0, words));
    ++rounds_;
    ASSERT_EQ(std::fseek(stream, 0, SEEK_SET), 0);
    EXPECT_EQ(out(), size);
    ASSERT_EQ(std::fseek(stream, 0, SEEK_SET), 0);
    lseek(file, 0, SEEK_SET);
    EXPECT_EQ(in(), size);
    queue.wait(queue.prefetch(to, words));
    const Word* seen = as_seen_by_device(to);
    for (Word i = 0; i < words; i += 101)
      ASSERT_EQ(seen[i], i < size / sizeof(Word) ? i + rounds_ : 0) << "in round " << rounds_;
    lseek(file, 0, SEEK_SET);
  }

  static std::array<iovec, 3> parts_of(Word* first) {
    return {{{first, 12}, {nullptr, 0}, {first + 3, bytes - 12}}};
  }

  Queue queue;
  Word *from = queue.allocate(words), *to = queue.allocate(words);
  FILE* stream = std::tmpfile();
  int file = fileno(stream);

private:
  Word rounds_ = 0;
};

TEST_F(InputAndOutput, PlainPositionalAndVectorCallsWork) {
  const auto out = parts_of(from), in = parts_of(to);
  round_trip([&] { return write(file, from, bytes); }, [&] { return read(file, to, bytes); });
  round_trip([&] { return pwrite(file, from, bytes, 5); },
             [&] { return pread64(file, to, bytes, 5); });
  round_trip([&] { return writev(file, out.data(), 3); },
             [&] { return readv(file, in.data(), 3); });
  round_trip([&] { return pwritev(file, out.data(), 3, 7); },
             [&] { return preadv2(file, in.data(), 3, 7, 0); });
  round_trip([&] { return pwritev2(file, out.data(), 3, -1, 0); },
             [&] { return __read_chk(file, to, bytes, bytes); });
  round_trip([&] { return pwrite64(file, from, bytes, 1); },
             [&] { return __pread_chk(file, to, bytes, 1, bytes); });
}

TEST_F(InputAndOutput, BufferedCallsWork) {
  round_trip([&] { return 4 * std::fwrite(from, 4, words, stream); },
             [&] { return 4 * std::fread(to, 4, words, stream); });
  round_trip([&] { return fwrite_unlocked(from, 1, bytes, stream); },
             [&] { return fread_unlocked(to, 1, bytes, stream); });
  round_trip([&] { return bytes * std::fwrite(from, bytes, 1, stream); },
             [&] { return __fread_chk(to, bytes, 1, bytes, stream); });
  const std::string path = "/proc/self/fd/" + std::to_string(file);
  round_trip(
      [&] { return std::ofstream(path).write(reinterpret_cast<char*>(from), bytes).tellp(); },
      [&] { return std::ifstream(path).read(reinterpret_cast<char*>(to), bytes).gcount(); });
}

TEST_F(InputAndOutput, ShortReadChangesOnlyWhatItRead) {
  round_trip([&] { return write(file, from, 5000); }, [&] { return read(file, to, bytes); }, 5000);
}

TEST_F(InputAndOutput, FailureKeepsItsErrorNumber) {
  EXPECT_EQ(read(-1, to, bytes), -1);
  EXPECT_EQ(errno, EBADF);
}

TEST_F(InputAndOutput, RandomBytesArrive) {
  queue.wait(queue.fill(to, 0, words));
  EXPECT_EQ(getrandom(to, 64, 0), 64);
  EXPECT_NE(std::count(to, to + 16, 0U), 16);
}

TEST_F(InputAndOutput, DatagramsKeepTheirBounds) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), 0);
  round_trip([&] { return send(ends[0], from, 9000, 0); },
             [&] { return __recv_chk(ends[1], to, bytes, bytes, 0); }, 9000);
  sockaddr_storage peer{};
  socklen_t peer_bytes = sizeof peer;
  round_trip([&] { return sendto(ends[0], from, 8000, 0, nullptr, 0); },
             [&] {
               return recvfrom(ends[1], to, bytes, 0, reinterpret_cast<sockaddr*>(&peer),
                               &peer_bytes);
             },
             8000);
  EXPECT_LT(peer_bytes, sizeof peer);

  iovec out{from, 7000}, in{to, 6000};
  msghdr sent{}, received{};
  sent.msg_iov = &out;
  received.msg_iov = &in;
  sent.msg_iovlen = received.msg_iovlen = 1;
  round_trip([&] { return sendmsg(ends[0], &sent, 0) - 1000; },
             [&] { return recvmsg(ends[1], &received, 0); }, 6000);
  EXPECT_EQ(received.msg_flags, MSG_TRUNC);
  for (const int end : ends) close(end);
}

TEST_F(InputAndOutput, BlockedReadHoldsUpNoKernel) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  std::thread reader([&] { EXPECT_EQ(recv(ends[1], to + 1, bytes - 4, MSG_WAITALL), bytes - 4); });
  // More than the socket holds, so the reader is in its call when this returns.
  EXPECT_EQ(write(ends[0], from, bytes - 8), bytes - 8);
  queue.wait(queue.fill(to, 42, 1));
  EXPECT_EQ(write(ends[0], from + 7, 4), 4);
  reader.join();
  EXPECT_EQ(to[0] + to[2] + to[words - 1], 42U + 1 + 7);
  for (const int end : ends) close(end);
}

TEST_F(InputAndOutput, CallsByNumberWork) {
  round_trip([&] { return syscall(SYS_write, file, from, bytes); },
             [&] { return syscall(SYS_read, file, to, bytes); });
}

class SystemCalls : public testing::Test {
protected:
  ~SystemCalls() override {
    for (Word* allocation : allocations_) queue_.free(allocation);
  }

  /// A copy that only the device has, and that lies across two pages.
  template <typename T> T* on_device(const T* first, std::size_t count) {
    constexpr std::size_t size = 1 << 15, offset = 1022;
    Word* words = allocations_.emplace_back(queue_.allocate(size));
    T* copy = static_cast<T*>(std::memcpy(words + offset, first, count * sizeof(T)));
    queue_.wait(queue_.add(words, 0, size));
    return copy;
  }
  template <typename T> T* on_device(const T& value = {}) { return on_device(&value, 1); }
  char* text(const std::string& letters) { return on_device(letters.c_str(), letters.size() + 1); }

private:
  Queue queue_;
  std::vector<Word*> allocations_;
};

TEST_F(SystemCalls, PathsAndStructsReachTheSystem) {
  EXPECT_EQ(std::fclose(std::fopen(text("/dev/../dev/null"), "w")), 0);
  auto* status = on_device<struct stat>();
  EXPECT_EQ(stat(text("/dev/../dev/null"), status), 0);
  EXPECT_TRUE(S_ISCHR(status->st_mode));
  EXPECT_EQ(getcwd(text(""), PATH_MAX), std::filesystem::current_path());
  auto* system = on_device<utsname>();
  EXPECT_EQ(syscall(SYS_uname, system), 0);
  EXPECT_STREQ(system->sysname, "Linux");
  EXPECT_EQ(pthread_getaffinity_np(pthread_self(), sizeof(cpu_set_t), on_device<cpu_set_t>()), 0);
}

TEST_F(SystemCalls, AnAddressFromDlsymWorksToo) {
  const char* path = text("/dev/../dev/null");
  EXPECT_EQ(reinterpret_cast<decltype(&access)>(dlsym(RTLD_DEFAULT, "access"))(path, R_OK), 0);
}

TEST_F(SystemCalls, ALargeArrayIsReadAndWritten) {
  std::vector<pollfd> files(1000, {-1, POLLOUT, 0});
  files.back().fd = open("/dev/null", O_WRONLY);
  pollfd* shared = on_device(files.data(), files.size());
  EXPECT_EQ(poll(shared, files.size(), 0), 1);
  EXPECT_EQ(shared[files.size() - 1].revents, POLLOUT);
  close(files.back().fd);
}

TEST_F(SystemCalls, ThoseThatCannotBeRepeatedWork) {
  const std::array<char*, 4> arguments{text("/bin/../bin/sh"), text("-c"), text("exit    7")};
  pid_t child = 0;
  ASSERT_EQ(
      posix_spawn(&child, text("/bin/../bin/sh"), nullptr, nullptr, arguments.data(), environ), 0);
  int* status = on_device<int>();
  EXPECT_EQ(waitpid(child, status, 0), child);
  EXPECT_EQ(WEXITSTATUS(*status), 7);
}

TEST_F(SystemCalls, ThoseThatHideTheirFailureWork) {
  tms* spent = on_device(tms{-1, -1, -1, -1});
  times(spent);
  EXPECT_GE(spent->tms_cstime, 0);
#if __GLIBC_PREREQ(2, 36)
  auto* random = on_device<std::array<Word, 8>>();
  arc4random_buf(random, sizeof *random);
  EXPECT_NE(*random, (std::array<Word, 8>{}));
#endif
}

TEST_F(SystemCalls, ThoseThatChangePagesFindTheData) {
  EXPECT_EQ(mlock(on_device<Word>(), sizeof(Word)), 0);
  Word* word = on_device<Word>(1);
  Queue queue;
  queue.wait(queue.add(word, 1, 1));
  void* page = pointer_to(round_down(address_of(word), getpagesize()));
  ASSERT_EQ(mprotect(page, getpagesize(), PROT_READ | PROT_WRITE), 0);
  EXPECT_EQ(*word, 2U);
}

TEST_F(SystemCalls, VectorsAtAnOffsetWorkByNumber) {
  const int file = memfd_create("words", 0);
  const iovec sent{on_device<Word>(7), sizeof(Word)}, received{on_device<Word>(), sizeof(Word)};
  EXPECT_EQ(syscall(SYS_pwritev2, file, &sent, 1, 8L, 0L, 0), sizeof(Word));
  EXPECT_EQ(syscall(SYS_preadv, file, &received, 1, 8L, 0L), sizeof(Word));
  EXPECT_EQ(*static_cast<Word*>(received.iov_base), 7U);
  close(file);
}

TEST_F(SystemCalls, ReportsOfAnErrorSeeItsNumber) {
  const char* missing = text("/no/such/file");
  testing::internal::CaptureStderr();
  if (access(missing, R_OK) != 0) std::perror(missing);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "/no/such/file: No such file or directory\n");
}

TEST_F(SystemCalls, WorkWhileKernelsKeepTakingThePages) {
  auto* status = on_device<struct stat>();
  const std::jthread launcher([=](const std::stop_token& token) {
    for (Queue own; !token.stop_requested();)
      own.wait(own.add(reinterpret_cast<Word*>(status), 0, 0));
  });
  for (int round = 0; round < 100; ++round) ASSERT_EQ(stat("/", status), 0);
}

TEST_F(SystemCalls, ErrorNumbersAreTheirOwn) {
  const char *missing = text("/no/such/file"), *root = text("/");
  EXPECT_EQ(access(missing, R_OK), -1);
  EXPECT_EQ(errno, ENOENT);
  EXPECT_EQ(access(root, R_OK), 0);
  EXPECT_EQ(errno, ENOENT);
  EXPECT_EQ(stat(root, reinterpret_cast<struct stat*>(alignof(struct stat))), -1);
  EXPECT_EQ(errno, EFAULT);
}

TEST_F(SystemCalls, AnAddressThatTheSystemDoesNotUseMovesNothing) {
  const char* unused = text("unused");
  traffic.reset();
  EXPECT_EQ(syscall(SYS_getpid, unused), getpid());
  EXPECT_EQ(traffic.transfers, 0U);
}

Word* computed_word(Word value) { return Queue().computed(1, value); }

void fault_elsewhere() {
  *static_cast<volatile int*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

TEST_ENDING(Signals, ForeignFaultCrashes, KilledBySignal(SIGSEGV), "") {
  computed_word(1);
  fault_elsewhere();
}

TEST_ENDING(Signals, SentSignalKills, KilledBySignal(SIGSEGV), "") {
  computed_word(1);
  std::raise(SIGSEGV);
}

TEST_ENDING(Signals, UseAfterFreeOfALargeAllocationCrashes, KilledBySignal(SIGSEGV), "") {
  Queue queue;
  Word* gone = queue.computed(words, 1);
  queue.free(gone);
  *static_cast<volatile Word*>(gone) = 2;
}

TEST_ENDING(Signals, EarlierHandlerGetsOnlyForeignFaults, ExitedWithCode(SIGSEGV),
            "ours was served") {
  std::signal(SIGSEGV, _exit);
  if (*computed_word(1) == 1) std::fputs("ours was served", stderr);
  fault_elsewhere();
}

TEST_IN_FRESH_PROCESS(Signals, LaterHandlerGetsOnlyForeignFaultsAndMayJumpOut) {
  static sigjmp_buf resume;
  static int faults = 0;
  const Word *first = computed_word(1), *second = Queue().computed(words, 2);
  struct sigaction action{}, previous{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t*, void*) { siglongjmp(resume, ++faults); };
  sigaction(SIGSEGV, &action, &previous);
  EXPECT_EQ(previous.sa_handler, SIG_DFL);
  EXPECT_EQ(*first, 1U);
  if (sigsetjmp(resume, 1) == 0) fault_elsewhere();
  EXPECT_EQ(*second, 2U);
  EXPECT_EQ(faults, 1);
}

void block_all_signals() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

TEST_IN_FRESH_PROCESS(Signals, ThreadThatBlocksAllSignalsCanFault) {
  const Word* word = computed_word(1);
  block_all_signals();
  EXPECT_EQ(*word, 1U);
}

const Word* volatile watched = nullptr;
std::atomic<Word> seen = 0;

void handle_with_all_signals_masked(int signal) {
  struct sigaction action{};
  action.sa_handler = [](int) { seen = *watched; };
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

TEST_IN_FRESH_PROCESS(Signals, EarlierHandlerThatMasksAllSignalsCanFault) {
  handle_with_all_signals_masked(SIGUSR1);
  watched = computed_word(7);
  std::raise(SIGUSR1);
  EXPECT_EQ(seen, 7U);
}

TEST_IN_FRESH_PROCESS(Signals, HandlerUnderSigsuspendCanFault) {
  watched = computed_word(7);
  handle_with_all_signals_masked(SIGUSR1);
  block_all_signals();
  std::raise(SIGUSR1);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGUSR1);
  sigsuspend(&others);
  EXPECT_EQ(seen, 7U);
}

TEST_IN_FRESH_PROCESS(Signals, HandlerThatInterruptsAnUploadCanFault) {
  handle_with_all_signals_masked(SIGUSR1);
  Queue queue;
  Word* changed = queue.allocate(words);
  *changed = 1;
  watched = queue.computed(1, 7);
  on_upload = [] { std::raise(SIGUSR1); };
  queue.add(changed, 1, 1);
  EXPECT_EQ(seen, 7U);
}

void expect_timer_to_see(const std::function<const Word*()>& allocate) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD;
  event.sigev_notify_function = [](sigval) {
    seen = *watched;
    seen.notify_all();
  };
  timer_t timer{};
  ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
  watched = allocate();
  const itimerspec at_once{{0, 0}, {0, 1}};
  ASSERT_EQ(timer_settime(timer, 0, &at_once, nullptr), 0);
  seen.wait(0);
  EXPECT_EQ(seen, 7U);
}

TEST_IN_FRESH_PROCESS(Signals, TimerThreadCanFault) {
  const Word* word = computed_word(7);
  expect_timer_to_see([=] { return word; });
  EXPECT_TRUE(shared::remarks().empty());
}

TEST_IN_FRESH_PROCESS(Signals, TimerFromBeforeTheFirstAllocationCanReadIt) {
  expect_timer_to_see([] { return computed_word(7); });
}

TEST_IN_FRESH_PROCESS(Signals, NothingIsInstalledWhileMemoryIsPinnedFromTheStart) {
  const auto import = [] { return dlsym(RTLD_DEFAULT, "access"); };
  const void* before = import();
  setenv("CLIFFLESS_SHARED", "host", 1);
  computed_word(1);
  EXPECT_EQ(import(), before);
  EXPECT_EQ(std::signal(SIGSEGV, SIG_DFL), SIG_DFL);
}

TEST_ENDING(Signals, FaultOnABrokenDeviceSaysSo, KilledBySignal(SIGABRT), "the device is broken") {
  const Word* word = computed_word(1);
  is_broken = true;
  EXPECT_EQ(*word, 1U);
}

int status_of_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_ENDING(Children, ChildCanExecButCannotChangeTheParentsMemory, ExitedWithCode(0),
            "forked child") {
  Word* word = computed_word(1);
  ++*word;
  EXPECT_EQ(status_of_child([] { return execlp("true", "true", nullptr); }), 0);
  EXPECT_EQ(WTERMSIG(status_of_child([&] { return ++*word; })), SIGSEGV);
  EXPECT_EQ(*word, 2U);
}

TEST_IN_FRESH_PROCESS(Exit, SmallAllocationsNeedNoDeviceAfterwards) {
  Word* word = computed_word(1);
  shared::prepare_for_exit();
  is_broken = true;
  EXPECT_EQ(++*word, 2U);
}

TEST_IN_FRESH_PROCESS(Libraries, OneThatIsLoadedLaterCanWrite) {
  const Word* word = computed_word(1);
  auto* plugin_write = function_of<decltype(write)>("writes", "plugin_write");
  EXPECT_EQ(plugin_write(fileno(std::tmpfile()), word, sizeof *word), ssize_t{sizeof *word});
  EXPECT_TRUE(shared::remarks().empty());
}

TEST_IN_FRESH_PROCESS(Fallback, ThreadThatBlocksFaultsFromTheStart) {
  std::promise<void> blocking;
  std::promise<Word*> word;
  const std::jthread thread([&] {
    block_all_signals();
    blocking.set_value();
    expect_on_host(word.get_future().get(), 1, "a thread blocks SIGSEGV");
  });
  blocking.get_future().wait();
  word.set_value(computed_word(1));
}

TEST_IN_FRESH_PROCESS(Fallback, Debugger) {
  const int status = status_of_child([] {
    // A sandbox may forbid it.
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) return false;
    expect_on_host(computed_word(1), 1, "a debugger is attached");
    return testing::Test::HasFailure();
  });
  EXPECT_EQ(status, 0);
}

TEST_IN_FRESH_PROCESS(Fallback, SettingAsksForItAndTheDumpSaysSo) {
  const std::string folder = PLUGINS "/dump";
  setenv("CLIFFLESS_SHARED", "host", 1);
  setenv("CLIFFLESS_DUMP", folder.c_str(), 1);
  expect_on_host(computed_word(1), 1, "CLIFFLESS_SHARED=host");
  std::string line;
  std::getline(std::ifstream(folder + "/shared-memory.txt"), line);
  EXPECT_EQ(line, shared::remarks().at(0));
}

} // namespace
} // namespace fake
