// A driver's functions are not safe in a signal handler, so the handler only posts a request, and
// waits for a server thread to answer it.
#include "os/faults.hpp"

#include "os/call_guards.hpp"
#include "os/fault_ranges.hpp"
#include "os/futex.hpp"
#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "os/signal_deferral.hpp"
#include "os/threads.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace cliffless::os {
namespace {

using SignalAction = struct sigaction;
using namespace std::chrono_literals;

/// Waking a thread takes longer than serving a fault. A server stays awake long enough for the
/// program that looks at its data after each short kernel.
constexpr auto server_spin_time = 1ms;
constexpr auto client_spin_time = 200us;

template <typename Condition> void spin(std::chrono::microseconds limit, Condition is_over) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!is_over() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

void print_error(std::initializer_list<const char*> parts) {
  for (const char* part : parts) syscall(SYS_write, STDERR_FILENO, part, std::strlen(part));
}

enum class Answer : std::uint32_t { pending, client_sleeps, resolved, not_ours };

/// It lives on the stack of the thread that faulted.
struct Request {
  Address address;
  bool writes;
  ThreadId thread = thread_id();
  Request* next = nullptr;
  std::atomic<Answer> answer = Answer::pending;
};

/// Always keeps one thread free, as a fault may have to wait for a long kernel.
class FaultServers {
public:
  void start(Resolver resolver) {
    resolver_ = resolver;
    // The thread calls this too. If the loader bound it only then, that could undo its redirection.
    pthread_sigmask(SIG_BLOCK, nullptr, nullptr);
    add_thread();
  }

  /// Safe in a signal handler.
  bool submit_and_wait(Address address, bool writes) {
    Request request{address, writes};
    while (!requests_.compare_exchange_weak(request.next, &request)) {
    }
    if (!is_spinning_) wake_server();
    spin(client_spin_time, [&] { return request.answer != Answer::pending; });
    Answer unanswered = Answer::pending;
    request.answer.compare_exchange_strong(unanswered, Answer::client_sleeps);
    while (request.answer == Answer::client_sleeps)
      futex_wait(request.answer, Answer::client_sleeps);
    return request.answer == Answer::resolved;
  }

private:
  void wake_server() {
    ++wakeups_;
    futex_wake(wakeups_, 1);
  }

  void add_thread() {
    start_service_thread("cliffless-fault", /*stack_bytes=*/0, [this] { serve(); });
    ++free_threads_;
  }

  Request& next_request() {
    for (;;) {
      if (!is_spinning_.exchange(true)) {
        spin(server_spin_time, [&] { return requests_ != nullptr; });
        is_spinning_ = false;
      }
      const std::uint32_t wakeups = wakeups_;
      std::unique_lock lock(pop_mutex_);
      Request* request = requests_;
      while (request && !requests_.compare_exchange_weak(request, request->next)) {
      }
      lock.unlock();
      if (requests_) wake_server();
      if (request) return *request;
      futex_wait(wakeups_, wakeups);
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      Request& request = next_request();
      try {
        if (--free_threads_ <= 0) add_thread();
      } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch)
        // Other faults wait for this one.
      }
      const Answer answer = resolve(request);
      ++free_threads_;
      if (request.answer.exchange(answer) == Answer::client_sleeps) futex_wake(request.answer, 1);
    }
  }

  /// A load or a store cannot throw, and must not go on without its data.
  Answer resolve(const Request& request) const {
    try {
      const bool is_ours = resolver_(request.address, request.writes, request.thread);
      return is_ours ? Answer::resolved : Answer::not_ours;
    } catch (const std::exception& error) {
      print_error({"cliffless: the host cannot get at shared memory: ", error.what(), "\n"});
      std::abort();
    }
  }

  Resolver resolver_ = nullptr;
  std::atomic<Request*> requests_ = nullptr;
  LeafMutex pop_mutex_; ///< With one consumer at a time, no request is popped twice.
  std::atomic<std::uint32_t> wakeups_ = 0;
  std::atomic<bool> is_spinning_ = false;
  std::atomic<int> free_threads_ = 0;
};

/// What the program believes to be the action for SIGSEGV. Safe in a signal handler.
class ProgramAction {
public:
  SignalAction get() const { return *current_; }

  /// Each action gets a fresh slot, as a handler may be reading the last one.
  SignalAction exchange(const SignalAction& action) {
    SignalAction& slot = slots_[++changes_ % slots_.size()];
    slot = action;
    return *current_.exchange(&slot);
  }

private:
  std::array<SignalAction, 16> slots_{};
  std::atomic<unsigned> changes_ = 0;
  std::atomic<const SignalAction*> current_ = slots_.data();
};

constinit FaultServers servers;
constinit ProgramAction program_action;
constinit std::atomic<bool> is_forked = false;
/// A child of vfork shares our memory, but has actions of its own.
constinit std::atomic<pid_t> serving_process = 0;

constinit std::atomic<unsigned> page_holds = 0;
constinit std::atomic<std::chrono::steady_clock::time_point> page_hold_end{};

void extend_page_hold() { page_hold_end = std::chrono::steady_clock::now() + 10ms; }

/// The system's form of a set of signals.
using SignalBits = std::uint64_t;

constexpr SignalBits bit_of(int signal) { return SignalBits{1} << (signal - 1); }

/// Those that may come at any time, and for which the program has ever had a handler.
constinit std::atomic<SignalBits> handled_signals = 0;
constinit std::atomic<unsigned> kernel_server_count = 0;

constinit thread_local unsigned deferral_depth = 0;
constinit thread_local SignalBits deferred_signals = 0;

bool has_handler(const SignalAction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void note_handler(int signal) {
  constexpr SignalBits synchronous = bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGFPE) |
                                     bit_of(SIGILL) | bit_of(SIGTRAP) | bit_of(SIGSYS);
  if (signal > 0 && signal < NSIG) handled_signals |= bit_of(signal) & ~synchronous;
}

/// Unlike the C library's function, it is never redirected. Returns the former mask.
SignalBits change_mask(int how, SignalBits signals) {
  SignalBits former = 0;
  syscall(SYS_rt_sigprocmask, how, &signals, &former, sizeof signals);
  return former;
}

int our_sigaction(int signal, const SignalAction* action, SignalAction* previous) {
  if (signal == SIGSEGV && getpid() == serving_process) {
    const SignalAction old = action ? program_action.exchange(*action) : program_action.get();
    if (previous) *previous = old;
    return 0;
  }
  if (!action) return original<our_sigaction>(signal, action, previous);
  if (has_handler(*action)) note_handler(signal);
  SignalAction without_segv = *action;
  sigdelset(&without_segv.sa_mask, SIGSEGV);
  return original<our_sigaction>(signal, &without_segv, previous);
}

template <unsigned flags> sighandler_t our_signal(int signal, sighandler_t handler) {
  if (handler != SIG_DFL && handler != SIG_IGN) note_handler(signal);
  if (signal != SIGSEGV) return original<our_signal<flags>>(signal, handler);
  SignalAction action{}, previous{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return our_sigaction(signal, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

/// A fault with its signal blocked kills the process.
template <bool of_thread> int our_sigmask(int how, const sigset_t* signals, sigset_t* previous) {
  if (!signals || how == SIG_UNBLOCK)
    return original<our_sigmask<of_thread>>(how, signals, previous);
  sigset_t without_segv = *signals;
  sigdelset(&without_segv, SIGSEGV);
  return original<our_sigmask<of_thread>>(how, &without_segv, previous);
}

/// For the functions that take a mask for a handler or a thread to run under.
template <typename Function> struct WithoutSegv;
template <typename... Arguments> struct WithoutSegv<int(Arguments...)> {
  static int call(Arguments... arguments) {
    sigset_t mask;
    const auto edited = [&]<typename T>(T argument) -> T {
      if constexpr (std::is_same_v<T, const sigset_t*>)
        if (argument) {
          mask = *argument;
          sigdelset(&mask, SIGSEGV);
          return &mask;
        }
      return argument;
    };
    return original<call>(edited(arguments)...);
  }
};

/// The C library runs a timer's function with all signals blocked.
int our_timer_create(clockid_t clock, sigevent* event, timer_t* timer) {
  static constexpr CallGuard unblocking{[](GuardedCall&) noexcept {
    change_mask(SIG_UNBLOCK, bit_of(SIGSEGV));
    return CallGuard::Then::call;
  }};
  if (!event || event->sigev_notify != SIGEV_THREAD)
    return original<our_timer_create>(clock, event, timer);
  sigevent own = *event;
  own.sigev_notify_function = reinterpret_cast<void (*)(sigval)>(
      guarded(reinterpret_cast<void*>(event->sigev_notify_function), "a timer", unblocking));
  if (own.sigev_notify_function) return original<our_timer_create>(clock, &own, timer);
  errno = EAGAIN;
  return -1;
}

/// Does what the system would have done without us.
void forward_to_program(siginfo_t* info, ucontext_t* context) {
  const SignalAction action = program_action.get(), fatal{};
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (!has_handler(action)) {
    original<our_sigaction>(SIGSEGV, &fatal, nullptr);
    // A fault happens again on return.
    if (was_sent) std::ignore = raise(SIGSEGV);
    return;
  }
  if ((action.sa_flags & SA_RESETHAND) != 0) program_action.exchange(fatal);
  sigset_t blocked;
  sigorset(&blocked, &context->uc_sigmask, &action.sa_mask);
  if ((action.sa_flags & SA_NODEFER) == 0) sigaddset(&blocked, SIGSEGV);
  original<our_sigmask<true>>(SIG_SETMASK, &blocked, nullptr);
  if ((action.sa_flags & SA_SIGINFO) != 0)
    action.sa_sigaction(SIGSEGV, info, context);
  else
    action.sa_handler(SIGSEGV);
}

bool serve_fault(const siginfo_t& info, const ucontext_t& context) {
  constexpr greg_t by_write = 2, in_user_mode = 4, by_fetch = 16;
  const greg_t cause = context.uc_mcontext.gregs[REG_ERR];
  if (info.si_code <= 0 || !in_fault_range(info.si_addr) || (cause & by_fetch) != 0) return false;
  if (is_forked) {
    print_error({"cliffless: a forked child cannot use its parent's shared memory\n"});
    return false;
  }
  // Some sandboxes do not tell the cause. To take a read for a write costs only an upload.
  return servers.submit_and_wait(address_of(info.si_addr),
                                 (cause & (by_write | in_user_mode)) != in_user_mode);
}

void on_fault(int, siginfo_t* info, void* untyped_context) {
  auto* context = static_cast<ucontext_t*>(untyped_context);
  const int error = errno;
  const bool served = serve_fault(*info, *context);
  errno = error;
  if (!served) forward_to_program(info, context);
}

} // namespace

void start_serving_faults(Resolver resolver) {
  servers.start(resolver);
  serving_process = getpid();
  static constexpr ForkHandlers on_fork{.in_child = [] {
    is_forked = true;
    serving_process = getpid();
  }};
  at_fork(ForkPhase::faults, on_fork);

  SignalAction ours{}, theirs{};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  // Another handler might jump away from a request that is still posted.
  sigfillset(&ours.sa_mask);
  original<our_sigaction>(SIGSEGV, nullptr, &theirs);
  program_action.exchange(theirs);
  original<our_sigaction>(SIGSEGV, &ours, nullptr);

  for (int signal = 1; signal < NSIG; ++signal) {
    SignalAction action{};
    if (signal == SIGSEGV || original<our_sigaction>(signal, nullptr, &action) != 0 ||
        !has_handler(action))
      continue;
    note_handler(signal);
    if (sigismember(&action.sa_mask, SIGSEGV) == 1) our_sigaction(signal, &action, nullptr);
  }
}

bool make_writable(Address address) {
  if (is_forked || !in_fault_range(address)) return false;
  const SignalDeferral deferral;
  extend_page_hold();
  const bool is_ours = servers.submit_and_wait(address, true);
  extend_page_hold();
  return is_ours;
}

void begin_page_hold() { ++page_holds; }
void end_page_hold() { --page_holds; }
bool are_pages_held() {
  return page_holds > 0 && std::chrono::steady_clock::now() < page_hold_end.load();
}

bool SignalDeferral::is_needed() { return handled_signals.load(std::memory_order_relaxed) != 0; }

// The depth changes while the signals are blocked, so a handler finds it at zero.

void SignalDeferral::begin() {
  if (deferral_depth == 0 && is_needed()) {
    const SignalBits signals = handled_signals;
    deferred_signals = signals & ~change_mask(SIG_BLOCK, signals);
  }
  ++deferral_depth;
}

void SignalDeferral::end() {
  if (--deferral_depth == 0 && deferred_signals != 0)
    change_mask(SIG_UNBLOCK, std::exchange(deferred_signals, 0));
}

KernelsServeFaults::KernelsServeFaults() { ++kernel_server_count; }
KernelsServeFaults::~KernelsServeFaults() { --kernel_server_count; }
bool KernelsServeFaults::for_handlers() { return kernel_server_count != 0 && handled_signals != 0; }

bool is_serving_faults() {
  SignalAction action{};
  original<our_sigaction>(SIGSEGV, nullptr, &action);
  return action.sa_sigaction == on_fault;
}

std::vector<Redirect> signal_redirects() {
  return {
      redirect<our_sigaction>("sigaction"),
      redirect<our_signal<SA_RESTART>>("signal"),
      redirect<our_signal<SA_RESETHAND | SA_NODEFER>>("sysv_signal"),
      redirect<our_signal<SA_RESETHAND | SA_NODEFER>>("__sysv_signal"),
      redirect<our_sigmask<true>>("pthread_sigmask"),
      redirect<our_sigmask<false>>("sigprocmask"),
      redirect<WithoutSegv<decltype(sigsuspend)>::call>("sigsuspend"),
      redirect<WithoutSegv<decltype(pselect)>::call>("pselect"),
      redirect<WithoutSegv<decltype(ppoll)>::call>("ppoll"),
      redirect<WithoutSegv<decltype(epoll_pwait)>::call>("epoll_pwait"),
      redirect<WithoutSegv<int(pthread_attr_t*, const sigset_t*)>::call>(
          "pthread_attr_setsigmask_np"),
      redirect<our_timer_create>("timer_create"),
  };
}

} // namespace cliffless::os
