// The use_mutex property.
#pragma once

#include "runtime/buffers/storage.hpp"
#include "runtime/submission/queue.hpp"

namespace cliffless {

struct GuardedUse {
  Storage* storage;
  BufferUse use;
};

/// Makes one command run under the mutexes of its buffers. The command sees what the program has
/// written under them, and the program sees its results once they are free again.
///
/// A thread must unlock what it has locked, so a host task holds them, from when the command has
/// nothing else to wait for. The caller holds buffer_graph_mutex for the object's whole life.
class HostMutexSection {
public:
  HostMutexSection(Queue& queue, std::vector<GuardedUse> uses)
      : queue_(queue), uses_(std::move(uses)) {}
  HostMutexSection(const HostMutexSection&) = delete;
  HostMutexSection& operator=(const HostMutexSection&) = delete;
  ~HostMutexSection();

  /// Prepares the uses. The command must have all its other dependencies, apart from the queue's
  /// own order.
  void begin_before(Command& command);
  /// The command has been submitted, and its uses recorded.
  void end_after(const EventPtr& command);

private:
  EventPtr lock_after(const EventPtr& ready, bool is_for_host_task);

  Queue& queue_;
  const std::vector<GuardedUse> uses_;
  const EventPtr may_unlock_ = std::make_shared<Event>(Event::State::running);
  EventPtr unlocked_;
  EventList inside_; ///< What may_unlock_ waits for.
};

} // namespace cliffless
