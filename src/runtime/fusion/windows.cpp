#include "runtime/fusion/windows.hpp"

#include "check/log.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/job_pool.hpp"
#include "os/lifecycle.hpp"
#include "os/threads.hpp"
#include "runtime/fusion/window.hpp"
#include "support/settings.hpp"
#include "support/thread_sanitizer.hpp"

namespace cliffless::fusion {
namespace {

/// A thread looks at the windows this often while they are in use, which spares each opening a
/// system call.
constexpr std::chrono::microseconds look_interval{250};
/// A fault may come from a thread that has a lock which the commands need.
constexpr std::uint64_t longest_fault_delay_ns = 200'000'000;

struct PooledWindow final : Window {
  using Window::Window;

  std::atomic<bool> is_acquired = true;
  PooledWindow* older = nullptr;
};

/// The list only ever grows at its head.
constinit std::atomic<PooledWindow*> newest = nullptr;
constinit std::atomic<bool> is_watching = false;
/// The watcher, while it looks at the windows. Otherwise zero.
constinit std::atomic<os::ThreadId> looking_thread = 0;

void for_each_window(const auto& action) {
  for (PooledWindow* window = newest; window; window = window->older) action(*window);
}

/// The watcher may be issuing some commands, with locks that a child would need, or with a driver
/// that is about to shut down.
void close_all() {
  for_each_window([](Window& window) { window.close(); });
  while (looking_thread != 0 && looking_thread != os::thread_id())
    std::this_thread::sleep_for(look_interval / 10);
}

bool expire_stale_windows() {
  bool is_any_in_use = false;
  looking_thread = os::thread_id();
  for_each_window([&](Window& window) { is_any_in_use |= window.expire_if_stale(); });
  looking_thread = 0;
  return is_any_in_use;
}

void watch() {
  const tsan::IgnoreAccesses ignored;
  do {
    do std::this_thread::sleep_for(look_interval);
    while (expire_stale_windows());
    // A window that opens from now on starts another watch, unless this one sees it.
    is_watching = false;
  } while (expire_stale_windows() && !is_watching.exchange(true));
}

/// A program may touch shared memory in place of a wait. The CPU's kernels fault as the host does.
void before_host_fault() {
  const std::uint64_t deadline = now_ns() + longest_fault_delay_ns;
  for_each_window([&](Window& window) {
    if (window.device.properties().shares_host_memory) return;
    window.note_wait();
    window.await_closing(deadline);
  });
}

void note_fork() {
  is_watching = false;
  looking_thread = 0;
  for_each_window([](Window& window) { window.note_fork(); });
}

os::JobPool& watcher() {
  static os::JobPool* const pool = [] {
    static constexpr os::ForkHandlers on_fork{.before = close_all, .in_child = note_fork};
    os::at_fork(os::ForkPhase::held_commands, on_fork);
    os::at_exit(os::ExitPhase::issue_held_commands, close_all);
    shared::before_host_fault = before_host_fault;
    return new os::JobPool("cliffless-fuse", 1);
  }();
  return *pool;
}

} // namespace

void ReturnToPool::operator()(Window* window) const {
  window->note_wait();
  static_cast<PooledWindow*>(window)->is_acquired = false;
}

WindowPtr acquire_window(Device& device) {
  if (!may_fuse() || settings().debug || check::is_on()) return nullptr;
  watcher();
  for (PooledWindow* window = newest; window; window = window->older)
    if (&window->device == &device && !window->is_acquired.exchange(true)) return WindowPtr(window);
  auto* window = new PooledWindow(device);
  while (!newest.compare_exchange_weak(window->older, window)) {
  }
  return WindowPtr(window);
}

bool watch_for_expiry() try {
  if (os::is_exiting()) return false;
  if (!is_watching && !is_watching.exchange(true)) watcher().post(watch);
  return true;
} catch (const Error&) {
  is_watching = false;
  return false;
}

void surrender_users_of(AddressRange bytes) {
  for_each_window([&](Window& window) { window.surrender_users_of(bytes); });
}

} // namespace cliffless::fusion
