// A system call does not fault on a protected page: it fails with EFAULT, and nearly always before
// it has any effect. So a function that fails in that way, with an argument in a fault range, is
// called again once the host has the pages there. That takes no knowledge of the function, and
// covers the system calls that the C library makes inside it.
//
// To fetch the pages ahead of every call would not do. A register that is no argument may hold any
// address, and the host would wait for kernels that have nothing to do with the call.
#include "os/system_calls.hpp"

#include "os/call_guards.hpp"
#include "os/fault_ranges.hpp"
#include "os/faults.hpp"
#include "os/mappings.hpp"
#include "support/names.hpp"

#include <cerrno>
#include <cstring>
#include <span>
#include <utility>

namespace cliffless::os {
namespace {

using Then = CallGuard::Then;

/// The beginnings of the names of hot functions that make no system call on a page that they have
/// not just touched, and of those that take only its address.
constexpr std::string_view plain_starts[] = {"mem",
                                             "str",
                                             "stp",
                                             "wcs",
                                             "wmem",
                                             "bcmp",
                                             "malloc",
                                             "calloc",
                                             "realloc",
                                             "free",
                                             "aligned_alloc",
                                             "posix_memalign",
                                             "rand",
                                             "drand48",
                                             "getc_",
                                             "fgetc",
                                             "putc",
                                             "fputc",
                                             "qsort",
                                             "bsearch",
                                             "is",
                                             "to",
                                             "pthread_mutex",
                                             "pthread_cond",
                                             "pthread_rw",
                                             "pthread_spin",
                                             "pthread_once",
                                             "pthread_self",
                                             "pthread_getspecific",
                                             "mmap",
                                             "munmap",
                                             "mremap",
                                             "madvise"};

/// Parts of the names of functions that look at their caller's frame, that return twice, or that
/// take any number of arguments, which they touch.
constexpr std::string_view unwrappable_parts[] = {
    "jmp", "context", "fork", "clone", "mcount", "backtrace", "printf", "scanf", "syslog"};

/// How the names of those begin that print errno, which a guard clears. They touch their strings.
constexpr std::string_view errno_reporters[] = {"perror", "err", "verr", "warn", "vwarn", "argp_"};

bool needs_guard(std::string_view name) {
  if (name == "memfd_create") return true;
  if (starts_with_any(name, plain_starts) || name.starts_with("dl") ||
      starts_with_any(name, errno_reporters) || contains_any(name, unwrappable_parts))
    return false;
  // The others of these are the library's own, and the compiler's.
  constexpr std::string_view wrapper_parts[] = {"_chk", "_2", "xstat", "xmknod"};
  return !name.starts_with('_') ||
         (contains_any(name, wrapper_parts) && needs_guard(name.substr(2)));
}

/// The functions that a second call cannot mend, as the first has had its effect, has hidden its
/// failure or has aborted. Each has a letter for each argument up to the last that matters: `o` for
/// a small output, `n` for an output whose size comes next, `s` for a string, `v` for a vector of
/// strings, and `l` for a list of strings in the remaining arguments.
constexpr std::pair<std::string_view, const char*> unrepeatable[] = {
    {"accept", ".oo"},
    {"accept4", ".oo"},
    {"arc4random_buf", "n"},
    {"clock_nanosleep", "...o"},
    {"copy_file_range", ".o.o"},
    {"eventfd_read", ".o"},
    {"execl", "l"},
    {"execle", "l"},
    {"execlp", "l"},
    {"execv", "sv"},
    {"execve", "svv"},
    {"execveat", ".svv"},
    {"execvp", "sv"},
    {"execvpe", "svv"},
    {"fexecve", ".vv"},
    {"freopen", "s"},
    {"freopen64", "s"},
    {"getsockopt", "...oo"},
    {"mlock", "n"},
    {"mlock2", "n"},
    {"mprotect", "n"},
    {"mq_receive", ".n.o"},
    {"mq_setattr", "..o"},
    {"mq_timedreceive", ".n.o"},
    {"msgrcv", ".n"},
    {"nanosleep", ".o"},
    {"pidfd_spawn", ".s..vv"},
    {"pidfd_spawnp", ".s..vv"},
    {"pkey_mprotect", "n"},
    {"popen", "s"},
    {"posix_spawn", ".s..vv"},
    {"posix_spawnp", ".s..vv"},
    {"prlimit", "...o"},
    {"prlimit64", "...o"},
    {"pthread_sigmask", "..o"},
    {"sendfile", "..o"},
    {"sendfile64", "..o"},
    {"setitimer", "..o"},
    {"sigaltstack", ".o"},
    {"sigprocmask", "..o"},
    {"sigtimedwait", ".o"},
    {"sigwaitinfo", ".o"},
    {"splice", ".o.o"},
    {"system", "s"},
    {"thrd_sleep", "oo"},
    {"timer_settime", "...o"},
    {"timerfd_settime", "...o"},
    {"times", "o"},
    {"wait", "o"},
    {"wait3", "o.o"},
    {"wait4", ".o.o"},
    {"waitid", "..o"},
    {"waitpid", ".o"},
};

/// More than any struct of those outputs has.
constexpr std::size_t small_output_bytes = 256;
/// The bytes fetched at each argument grow by this factor with each attempt, from a path's length.
constexpr std::size_t first_fetch_bytes = 4 * kibibyte, growth = 4;
constexpr int most_attempts = 8;

/// It stops where the fault range does. Returns whether that began at `start`.
bool fetch_for_writing(Address start, std::size_t bytes) {
  if (!in_fault_range(start)) return false;
  const AddressRange pages =
      AddressRange{start, start + std::min(bytes, address_limit())}.rounded_out(page_bytes());
  for (Address page = pages.begin; page < pages.end; page += page_bytes())
    if (!make_writable(page)) return page != pages.begin;
  return true;
}

void touch_string(Address string) {
  if (!in_fault_range(string)) return;
  for (const auto* letter = reinterpret_cast<const volatile char*>(string); *letter;) ++letter;
}

void fetch_argument(char kind, std::span<const Address> from) {
  const Address argument = from.front();
  if (kind == 'o') fetch_for_writing(argument, small_output_bytes);
  if (kind == 'n') fetch_for_writing(argument, from[1] + sizeof(long));
  if (kind == 's') touch_string(argument);
  if (kind == 'l') std::for_each(from.begin(), std::ranges::find(from, 0), touch_string);
  if (kind == 'v' && argument)
    for (const auto* next = reinterpret_cast<const Address*>(argument); *next; ++next)
      touch_string(*next);
}

Then before_call(GuardedCall& call) noexcept {
  if (std::ranges::none_of(call.arguments, [](Address value) { return in_fault_range(value); }))
    return Then::call;
  call.error = std::exchange(errno, 0);
  return Then::call_and_come_back;
}

Then fetch_before_call(GuardedCall& call) noexcept {
  const std::string_view kinds = unrepeatable[call.context].second;
  const int error = errno;
  for (std::size_t index = 0; index < kinds.size(); ++index)
    fetch_argument(kinds[index], std::span(call.arguments).subspan(index));
  errno = error;
  return kinds == "l" ? Then::call : before_call(call);
}

bool repeat_after_fault(GuardedCall& call) noexcept {
  const auto result = static_cast<int>(call.result);
  if (result == EFAULT && errno == 0 &&
      starts_with_any(call.name, std::array<std::string_view, 3>{"pthread_", "posix_", "clock_"}))
    errno = EFAULT;
  // A function may succeed although one of its system calls has failed.
  const bool has_failed = errno == EFAULT && (result == -1 || result == EFAULT || call.result == 0);
  if (has_failed && call.attempts < most_attempts) {
    if (call.attempts == 0) begin_page_hold();
    std::size_t bytes = first_fetch_bytes;
    for (int earlier = call.attempts++; earlier > 0; --earlier) bytes *= growth;
    bool has_fetched = false;
    for (const Address argument : call.arguments) has_fetched |= fetch_for_writing(argument, bytes);
    errno = has_fetched ? 0 : EFAULT;
    if (has_fetched) return true;
  }
  if (call.attempts > 0) end_page_hold();
  if (errno == 0) errno = call.error;
  return false;
}

constexpr std::size_t stack_words = 8;
constexpr CallGuard repeating{before_call, repeat_after_fault, stack_words, true};
constexpr CallGuard fetching{fetch_before_call, repeat_after_fault, stack_words};

} // namespace

bool lends_memory(std::string_view function) {
  constexpr std::string_view starts[] = {"aio_read",  "aio_write", "lio_listio",
                                         "io_submit", "io_uring_", "ibv_reg_mr"};
  return starts_with_any(function, starts);
}

bool hides_memory_in_request(std::string_view function) {
  constexpr std::string_view starts[] = {"process_vm_", "recvmmsg", "sendmmsg", "vmsplice"};
  return lends_memory(function) || starts_with_any(function, starts);
}

void* system_call_guard(void* function, std::string_view name) {
  if (!needs_guard(name)) return function;
  const auto* found =
      std::ranges::find(unrepeatable, name, [](const auto& entry) { return entry.first; });
  if (found == std::end(unrepeatable)) return guarded(function, name, repeating);
  return guarded(function, name, fetching, found - unrepeatable);
}

} // namespace cliffless::os
