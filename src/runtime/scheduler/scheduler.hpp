// Decides when a command enters its stream.
//
// A command whose dependencies are done, or are in streams of its own device, is issued by the
// submitting thread, and the scheduler keeps no record of it. Any other is deferred, since a stream
// must never wait for the host. Whichever thread completes its last dependency then issues it.
#pragma once

#include "check/check.hpp"
#include "runtime/scheduler/event.hpp"
#include "runtime/scheduler/host_thread_pool.hpp"

#include <map>
#include <set>

namespace cliffless {

struct Command {
  PooledStream* stream = nullptr; ///< A host task ignores it.
  Operation operation;
  std::vector<EventPtr> dependencies;
  std::shared_ptr<ErrorSink> errors; ///< May be null, as for report_current_exception().
  bool profiled = false;
  std::shared_ptr<check::LaunchChecker> checker{}; ///< Only for a launch under `cliffless check`.
};

/// A host task of the runtime's own. Without work, it only joins its dependencies.
inline Command host_command(std::unique_ptr<HostWork> work, std::vector<EventPtr> dependencies,
                            std::shared_ptr<ErrorSink> errors = nullptr) {
  return {nullptr, HostTask{std::move(work)}, std::move(dependencies), std::move(errors)};
}

/// Thread-safe. No member calls the program's code or waits for the host, so locks may be held.
class Scheduler {
public:
  /// If it throws, nothing is left waiting.
  EventPtr submit(Command&& command);

  /// Completes an event that was made in the running state, once `dependencies` are done.
  void complete_after(EventPtr event, std::vector<EventPtr> dependencies);

  /// Whether `event` is not under way, and is `other` or deferred behind it, directly or not.
  bool depends_on(const Event& event, const Event& other);

  /// Runs `work` once all commands submitted so far are done. Unless some are deferred, this waits
  /// for them, and runs it on the calling thread.
  void after_all_commands(std::function<void()> work);

  // A host task's captures are destroyed before it is complete. But a destructor among them may
  // wait for the task, as a buffer's does. The task then completes early, while they are still
  // being destroyed.

  /// Must be called before a wait for an event that is not under way.
  void before_blocking();
  /// Waits until the matching tasks that completed early have destroyed their captures, unless this
  /// thread is destroying captures itself.
  void await_captures(const std::function<bool(const Event&)>& matches);

private:
  friend Scheduler& scheduler();

  using DeferredPtr = std::shared_ptr<Deferred>;
  using Lock = std::unique_lock<os::Mutex<os::Rank::scheduler>>;

  Scheduler() = default;

  void issue(Command& command, Event& event);
  void defer(Command&& command, EventPtr event);
  void block_on(Event& dependency, const DeferredPtr& deferred);
  void watch(PooledStream& stream);
  void start(std::deque<DeferredPtr> ready);
  void run_host_task(const DeferredPtr& deferred);
  void complete(Deferred& deferred);
  void retire(Deferred& deferred, Event::State state, std::deque<DeferredPtr>& ready);

  os::Mutex<os::Rank::scheduler> mutex_;
  HostThreadPool threads_;
  /// Commands that wait for a ticket on the host. Each stream in here has a thread that watches it.
  std::map<PooledStream*, std::multimap<Ticket, DeferredPtr>> watched_;
  std::vector<const Event*> completed_early_;
  std::atomic<bool> has_completed_early_ = false;
  os::ConditionVariable captures_destroyed_;
  std::uint64_t deferred_count_ = 0;
  std::set<std::uint64_t> unretired_; ///< The serial numbers of deferred commands.
  /// The work of after_all_commands(), each with the last serial number that it waits for.
  std::deque<std::pair<std::uint64_t, std::function<void()>>> postponed_;
};

/// It is never destroyed, so that global queues and buffers may outlive anything. At exit it
/// finishes all work that can finish.
Scheduler& scheduler();

} // namespace cliffless
