// Decides when a command enters its stream.
//
// A command whose dependencies are done, or are in streams of its own device, is issued by the
// submitting thread, and the scheduler keeps no record of it. Any other is deferred, since a stream
// must never wait for the host. Whichever thread completes its last dependency then issues it. The
// compilation of a kernel is one such dependency.
#pragma once

#include "os/job_pool.hpp"
#include "runtime/scheduler/command.hpp"

#include <list>
#include <map>
#include <set>

namespace cliffless {

/// Thread-safe. No member calls the program's code or waits for the host, so locks may be held.
class Scheduler {
public:
  /// Holds back the commands that this thread would issue itself, so that it can first drop a lock.
  /// Their events are imminent meanwhile.
  class Batch {
  public:
    Batch();
    Batch(const Batch&) = delete;
    /// Issues what is left. Its failures are asynchronous errors.
    ~Batch();

    /// Ends the batch. It throws the first failure, once every command has had its turn.
    void issue();

  private:
    friend class Scheduler;

    bool holds(const Event& event) const;

    llvm::SmallVector<std::pair<Command, EventPtr>, 1> commands_;
  };

  /// If it throws, nothing is left waiting.
  EventPtr submit(Command&& command);

  /// Completes an event that was made in the running state, once `dependencies` are done.
  void complete_after(EventPtr event, std::vector<EventPtr> dependencies);

  /// Whether `event` is not under way, and is `other` or deferred behind it, directly or not.
  bool depends_on(const Event& event, const Event& other);

  /// Runs `work` once the commands submitted so far that may use this USM allocation are done.
  /// Unless some wait for the host, this waits for them, and runs it on the calling thread.
  void after_users_of(AddressRange allocation, std::function<void()> work);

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
  using Ready = std::list<DeferredPtr>; ///< Commands that have no dependency left.
  using Lock = std::unique_lock<os::Mutex<os::Rank::scheduler>>;

  Scheduler() = default;

  /// The commands that wait on the host for the tickets of one stream.
  struct Watch {
    std::multimap<Ticket, DeferredPtr> unwatched;
    std::multiset<Ticket> watched; ///< A thread waits for each. None above is earlier than all.
  };

  EventPtr event_of(Compilation& compilation);
  std::vector<EventPtr> blocked_users_of(Address allocation);
  void issue(Command& command, Event& event);
  void defer(Command&& command, EventPtr event);
  void block_on(Event& dependency, const DeferredPtr& deferred);
  void ensure_watched(PooledStream& stream);
  void watch(PooledStream& stream, Ticket ticket, DeferredPtr deferred);
  DeferredPtr start(Ready ready, bool may_run_host_task = false);
  void run_host_tasks(DeferredPtr first);
  DeferredPtr run_host_task(const DeferredPtr& deferred);
  void fail(const Command& command, Event& event, Ready& ready);
  void publish(Event& event, Event::State state, Ready& ready);

  os::Mutex<os::Rank::scheduler> mutex_;
  os::JobPool threads_;
  std::map<PooledStream*, Watch> watches_;
  /// The deferred commands that use each USM allocation, by its start. Under zero, those that may
  /// use any.
  std::map<std::pair<Address, const Event*>, EventPtr> deferred_users_;
  std::vector<const Event*> completed_early_;
  std::atomic<bool> has_completed_early_ = false;
  os::ConditionVariable captures_destroyed_;
};

/// It is never destroyed, so that global queues and buffers may outlive anything. At exit it
/// finishes all work that can finish.
Scheduler& scheduler();

} // namespace cliffless
