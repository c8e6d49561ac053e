#pragma once

#include "streams/operation.hpp"

#include <cliffless/opencl_handles.hpp>

#include <atomic>
#include <thread>

namespace cliffless {

class ErrorSink;
class Event;
struct Deferred;

using EventPtr = std::shared_ptr<Event>;
using EventList = llvm::SmallVector<EventPtr, 2>;
using DeferredPtr = std::shared_ptr<Deferred>;

/// Holds commands back for a moment, whose events are imminent meanwhile. It is never destroyed.
class CommandHolder {
public:
  /// Issues them, unless another thread is doing so.
  virtual void close() = 0;
  /// The same, and then waits for such a thread, unless that has a kernel to compile.
  virtual void flush() = 0;
  /// The program waits for a command that it might have held, or asks about one.
  virtual void note_wait() = 0;

protected:
  ~CommandHolder() = default;
};

/// The progress of one command, or of one access by the host. It keeps no other event alive.
class Event {
public:
  /// A device's command goes from deferred to issued, and its stream knows the rest. The host's
  /// work goes from deferred, through running, to complete.
  enum class State : std::uint32_t { deferred, running, issued, complete };

  explicit Event(State state) : state_(state) {}
  ~Event();

  State state() const { return state_; }
  /// Null unless the command is issued.
  PooledStream* stream() const { return state() == State::issued ? stream_ : nullptr; }
  Ticket ticket() const { return ticket_; }

  /// Whether it is in a stream or complete, so that waiting for it is sure to end.
  bool is_under_way() const { return state() >= State::issued; }
  /// Whether it is not under way yet, but will be whatever the program does: it waits only for
  /// compilations, a CommandHolder, and the threads that are issuing earlier commands.
  bool is_imminent() const { return backlog > 0 && !is_under_way(); }
  bool may_be_held() const { return holder && !is_under_way(); }
  /// Ends the hold on it, if there is one.
  void release() const {
    if (may_be_held()) holder->close();
  }
  void wait_until_under_way() const;
  /// False if the device has failed: wait() says why.
  bool is_done() const noexcept;
  /// Warns if a host accessor of this thread blocks it for long.
  void wait() const;
  /// Whether it is not under way, and is `other` or deferred behind it, directly or not.
  bool depends_on(const Event& other) const;
  void note_running() { state_.store(State::running, std::memory_order_release); }

  // These are set before the event is shared with the program.
  const Device* device = nullptr;  ///< Of its queue, if it has one.
  const Device* runs_on = nullptr; ///< Null for the host's work.
  CommandHolder* holder = nullptr; ///< Of a command that might be fused, held or not.
  /// How many imminent events it was queued behind, itself included. Zero if it never was imminent.
  std::uint32_t backlog = 0;
  bool is_recorded = false; ///< It is a graph::RecordedEvent.
  /// A thread of ours may hold an event until after the handler's library has been unloaded.
  std::weak_ptr<ErrorSink> errors;
  std::unique_ptr<Profile> profile;
  std::vector<std::weak_ptr<Event>> wait_list;
  /// The thread that made a host accessor. It is cleared if that failed.
  std::atomic<std::thread::id> accessing_thread;
  /// The accesses by the host that blocked it, directly or not, when it was deferred.
  std::vector<std::weak_ptr<Event>> host_accesses;
  std::shared_ptr<_cl_context> opencl_context; ///< As its queue's context has it.
  /// Those that it was made from, or that the program has asked for.
  std::vector<std::shared_ptr<_cl_event>> opencl_events;

private:
  friend class Scheduler;

  using Dependents = llvm::SmallVector<DeferredPtr, 1>;

  /// Returns false, and adds nothing, if the event is under way.
  bool add_dependent(const DeferredPtr& dependent);
  /// Takes on a state from `issued` on, and gives up its dependents.
  Dependents get_under_way(State state);

  std::atomic<State> state_;
  PooledStream* stream_ = nullptr;
  Ticket ticket_{};
  mutable os::LeafMutex mutex_; ///< Guards what follows.
  Dependents dependents_;
};

/// Events of which all must be awaited. Those that are done, or implied by another, drop out, so
/// adding takes constant time on average and the set stays as small as the work in flight.
class EventSet {
public:
  void add(EventPtr event);
  void clear();

  const EventList& events() const { return events_; }

private:
  static constexpr std::size_t least_limit = 8;

  void drop_redundant();

  EventList events_;
  std::size_t limit_ = least_limit;
};

} // namespace cliffless
