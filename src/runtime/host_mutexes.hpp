// The use_mutex property.
#pragma once

#include "runtime/queue.hpp"
#include "runtime/storage.hpp"

namespace cliffless {

/// Makes one command run under the mutexes of its buffers. The command sees what the program has
/// written under them, and the program sees its results once they are free again.
///
/// A thread must unlock what it has locked, so a host task holds them, from when the command has
/// nothing else to wait for. The caller holds coherence_mutex() for the object's whole life.
class HostMutexSection {
public:
  /// `dependencies` must have all that the command waits for, apart from the queue's own order. The
  /// uses of `storages` must be prepared only afterwards.
  HostMutexSection(Queue& queue, std::vector<Storage*> storages,
                   std::vector<EventPtr>& dependencies);
  HostMutexSection(const HostMutexSection&) = delete;
  HostMutexSection& operator=(const HostMutexSection&) = delete;
  ~HostMutexSection();

  /// The command has been submitted, and its uses recorded.
  void end_after(const EventPtr& command);

private:
  Queue& queue_;
  const std::vector<Storage*> storages_;
  const EventPtr may_unlock_ = std::make_shared<Event>(Event::State::running);
  EventPtr unlocked_;
  std::vector<EventPtr> inside_; ///< What may_unlock_ waits for.
};

} // namespace cliffless
