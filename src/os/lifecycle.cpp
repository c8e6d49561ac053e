#include "os/lifecycle.hpp"

#include "support/thread_sanitizer.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <vector>

#include <pthread.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

using Action = void (*)();
constexpr std::size_t fork_phases = std::size_t(ForkPhase::recorder) + 1;

constinit std::array<std::atomic<const ForkHandlers*>, fork_phases> fork_handlers{};
/// A part that registers during a fork must not get an `in_parent` without its `before`.
constinit thread_local std::array<const ForkHandlers*, fork_phases> handlers_of_this_fork{};
constinit std::array<std::atomic<Action>, std::size_t(ExitPhase::deliver_errors) + 1>
    exit_actions{};

constinit std::atomic<bool> has_begun_exit = false;

template <Action ForkHandlers::* step> void run_fork_step() {
  if (step == &ForkHandlers::before)
    std::ranges::copy(fork_handlers, handlers_of_this_fork.begin());
  for (const ForkHandlers* handlers : handlers_of_this_fork)
    if (handlers && handlers->*step) (handlers->*step)();
}

void run_exit_phases(ExitPhase first, ExitPhase last) {
  has_begun_exit = true;
  const tsan::IgnoreAccesses ignored;
  for (auto phase = std::size_t(first); phase <= std::size_t(last); ++phase)
    if (const Action action = exit_actions[phase]) action();
}

/// exit() destroys the calling thread's own objects before it runs any handler.
struct MainThreadEnd {
  ~MainThreadEnd() {
    if (gettid() == getpid())
      run_exit_phases(ExitPhase::issue_held_commands, ExitPhase::free_columns);
  }
};

/// It cannot wait for the first use, which may be on another thread.
[[gnu::constructor]] void watch_main_thread() { thread_local const MainThreadEnd end; }

} // namespace

void at_fork(ForkPhase phase, const ForkHandlers& handlers) {
  fork_handlers[std::size_t(phase)] = &handlers;
  [[maybe_unused]] static const int once =
      pthread_atfork(run_fork_step<&ForkHandlers::before>, run_fork_step<&ForkHandlers::in_parent>,
                     run_fork_step<&ForkHandlers::in_child>);
}

void at_exit(ExitPhase phase, Action action) {
  exit_actions[std::size_t(phase)] = action;
  static const pid_t owner = getpid();
  [[maybe_unused]] static const int once = std::atexit([] {
    run_exit_phases(ExitPhase::issue_held_commands, ExitPhase::stop_pooling);
    if (getpid() == owner) run_exit_phases(ExitPhase::finish_host_tasks, ExitPhase::deliver_errors);
  });
}

bool is_exiting() { return has_begun_exit; }

void at_thread_exit(Action action) {
  using Actions = std::vector<Action>;
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* value) {
      const std::unique_ptr<Actions> actions(static_cast<Actions*>(value));
      for (const auto each : *actions) each();
    });
    return created;
  }();
  if (!pthread_getspecific(key)) pthread_setspecific(key, new Actions);
  static_cast<Actions*>(pthread_getspecific(key))->push_back(action);
}

} // namespace cliffless::os
