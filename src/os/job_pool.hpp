#pragma once

#include "os/lock_order.hpp"

#include <deque>
#include <functional>

namespace cliffless {

/// Runs jobs that may block for any time, even on later jobs: a job never waits for a thread while
/// the system can start another. Idle threads end. The object must never be destroyed.
class HostThreadPool {
public:
  /// `job` must not throw.
  void post(std::function<void()> job);
  /// Returns once no job is queued or running, or at once if the caller is a job.
  void wait_until_idle();

private:
  void wake_or_start_thread();
  void work();

  os::LeafMutex mutex_;
  os::ConditionVariable posted_, idle_;
  std::deque<std::function<void()>> jobs_;
  std::size_t running_ = 0, sleeping_ = 0;
  bool starting_ = false;
};

} // namespace cliffless
