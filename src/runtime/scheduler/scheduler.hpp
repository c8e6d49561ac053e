// Decides when a command enters its stream.
//
// A command whose dependencies are done, or are in streams of its own device, is issued by the
// submitting thread, and the scheduler keeps no record of it. Any other is deferred, since a stream
// must never wait for the host. Whichever thread completes its last dependency then issues it. The
// compilation of a kernel is one such dependency.
#pragma once

#include "os/job_pool.hpp"
#include "runtime/scheduler/command.hpp"
#include "runtime/scheduler/host_tasks.hpp"
#include "runtime/scheduler/stream_watches.hpp"
#include "runtime/scheduler/usm_users.hpp"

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

    /// Whether this thread's batch has the event's command.
    static bool holds(const Event& event);

    /// Ends the batch. It throws the first failure, once every command has had its turn.
    void issue();

  private:
    friend class Scheduler;

    static inline constinit thread_local Batch* open_ = nullptr;
    llvm::SmallVector<std::pair<Command, EventPtr>, 1> commands_;
    llvm::SmallVector<CommandHolder*, 2> holders_; ///< Of commands that later ones depend on.
  };

  /// If it throws, nothing is left waiting.
  EventPtr submit(Command&& command, const std::shared_ptr<ErrorSink>& errors = nullptr);

  /// Closes it now, or with this thread's Batch.
  static void release(CommandHolder& holder);
  static void release(const Event& event) {
    if (event.may_be_held()) release(*event.holder);
  }
  /// The held commands of these events have been issued as one, up to `end` unless that failed.
  void end_hold(Command& command, std::optional<StreamGroup::Position> end,
                std::span<const EventPtr> events);

  /// Completes an event that was made in the running state, once `dependencies` are done.
  void complete_after(EventPtr event, EventList dependencies);

  /// Must be called before a wait for an event that is not under way. See HostTaskRunner.
  void before_blocking();

  HostTaskRunner host_tasks;
  UsmUsers usm_users{[this](Command&& command) { submit(std::move(command)); }};

private:
  friend Scheduler& scheduler();

  /// What takes a thread of its own: a host task, or a wait for a stream.
  using Job = std::variant<DeferredPtr, StreamWait>;

  /// What one thread has still to do after an event has moved on.
  struct Worklist {
    llvm::SmallVector<DeferredPtr, 4> ready; ///< Commands that have no dependency left.
    llvm::SmallVector<Job, 1> jobs;
  };

  Scheduler() = default;

  EventPtr event_of(Compilation& compilation);
  void issue(Command& command, Event& event);
  void defer(Command&& command, EventPtr event);
  void complete(Event& event);
  void fail(Command& command, Event& event, Worklist& work);
  void publish(Event& event, Event::State state, Worklist& work);
  void resolve(const Event& dependency, DeferredPtr dependent, Worklist& work);
  void start(Worklist& work);
  std::optional<Job> start_all_but_last(Worklist& work);
  void post(Job job, Worklist& work);
  void run(Job job, Worklist& work);

  os::JobPool threads_;
  StreamWatches watches_;
};

/// It is never destroyed, so that global queues and buffers may outlive anything. At exit it
/// finishes all work that can finish.
Scheduler& scheduler();

} // namespace cliffless
