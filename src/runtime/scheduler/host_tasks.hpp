// Runs host tasks.
//
// A task's captures are destroyed before it is complete. But a destructor among them may wait for
// the task, as a buffer's does. The task then completes early, while they are still being
// destroyed.
#pragma once

#include "runtime/scheduler/command.hpp"

namespace cliffless {

/// Thread-safe.
class HostTaskRunner {
public:
  /// Runs the task on this thread, and destroys its captures. Returns false if it has completed
  /// early. Otherwise the caller must complete it.
  bool run(Command& task, Event& event);
  /// The task whose captures this thread is destroying, which the caller must complete. Null if
  /// there is none, or it is complete.
  Event* end_early();
  /// Waits until the matching tasks that completed early have destroyed their captures, unless this
  /// thread is destroying captures itself.
  void await_captures(const std::function<bool(const Event&)>& matches);

private:
  os::Mutex<os::Rank::scheduler> mutex_;
  std::vector<const Event*> completed_early_;
  std::atomic<bool> has_completed_early_ = false;
  os::ConditionVariable captures_destroyed_;
};

} // namespace cliffless
