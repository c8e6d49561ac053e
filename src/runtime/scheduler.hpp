// Decides when a command enters its stream.
//
// A command whose dependencies are done, or are in streams of its own device, is issued by the
// submitting thread, and the scheduler keeps no record of it. Any other is deferred, since a stream
// must never wait for the host. Whichever thread removes its last obstacle then issues it.
#pragma once

#include "runtime/host_threads.hpp"
#include "runtime/operation.hpp"

#include <map>
#include <set>

namespace cliffless {

struct Command {
  Lane* lane = nullptr; ///< A host task ignores it.
  Operation operation;
  std::vector<EventPtr> dependencies;
  std::shared_ptr<ErrorSink> errors; ///< May be null, as for report_current_exception().
  bool profiled = false;
};

/// Thread-safe. No member calls the program's code or waits for the host, so locks may be held.
class Scheduler {
public:
  /// Takes what it needs out of `command`. If it throws, nothing is left waiting.
  EventPtr submit(Command& command);

  /// Completes an event that was made in the running state, once `dependencies` are done.
  void complete_after(EventPtr event, std::vector<EventPtr> dependencies);

  /// Whether `event` is not under way, and is `other` or deferred behind it, directly or not.
  bool depends_on(const Event& event, const Event& other);

  /// Runs `work` once all commands submitted so far are done. Unless some are deferred, this waits
  /// for them, and runs it on the calling thread.
  void after_all_commands(std::function<void()> work);

  /// Runs `work`, which must not throw, on another thread. Exit waits for it.
  void run_in_background(std::function<void()> work) { threads_.post(std::move(work)); }

  // A host task's captures are destroyed before it is complete. But a destructor among them may
  // wait for the task, as a buffer's does. The task then completes first, and lingers until they
  // are gone.

  /// Must be called before a wait for an event that is not under way.
  void before_blocking();
  /// Waits for the chosen tasks that linger, unless this thread is destroying captures itself.
  void await_captures(const std::function<bool(const Event&)>& is_chosen);

private:
  friend Scheduler& scheduler();

  using DeferredPtr = std::shared_ptr<Deferred>;
  using Lock = std::unique_lock<std::mutex>;

  Scheduler() = default;

  static void issue(Command& command, Event& event);
  void defer(Command& command, EventPtr event);
  void block_on(Event& dependency, const DeferredPtr& deferred);
  void watch(Lane& lane);
  void start(std::deque<DeferredPtr> ready);
  void run_host_task(const DeferredPtr& deferred);
  void complete(Deferred& deferred);
  void retire(Deferred& deferred, Event::State state, std::deque<DeferredPtr>& ready);
  void finish_at_exit();

  std::mutex mutex_;
  HostThreads threads_;
  /// Commands that wait for a ticket on the host. Each lane in here has a thread that watches it.
  std::map<Lane*, std::multimap<Ticket, DeferredPtr>> watched_;
  std::vector<const Event*> lingering_;
  std::atomic<bool> has_lingering_ = false;
  std::condition_variable captures_gone_;
  std::uint64_t deferred_count_ = 0;
  std::set<std::uint64_t> unretired_; ///< The serial numbers of deferred commands.
  /// The work of after_all_commands(), each with the last serial number that it waits for.
  std::deque<std::pair<std::uint64_t, std::function<void()>>> postponed_;
};

/// It is never destroyed, so that global queues and buffers may outlive anything. At exit it
/// finishes all work that can finish.
Scheduler& scheduler();

} // namespace cliffless
