#pragma once

#include "os/lock_order.hpp"

#include <atomic>
#include <climits>
#include <deque>
#include <functional>

namespace cliffless::os {

/// Runs jobs in the order of their posting, on threads that start when needed and end when idle.
/// Below `most_threads`, a job never waits for a thread while the system can start another, so jobs
/// may block, even on later ones. A forked child has none of its parent's jobs. The object must
/// never be destroyed.
class JobPool {
public:
  /// Threads with a name are the runtime's own, and take none of the program's signals. Those
  /// without one are for the program's code.
  explicit JobPool(const char* name = nullptr, unsigned most_threads = UINT_MAX);

  /// `job` must not throw. This throws if there is no thread to run it.
  void post(std::function<void()> job);
  /// Says that the caller is about to wait for a job, which should then start without delay.
  void hurry() { state_->is_hurried.store(true, std::memory_order_relaxed); }
  /// Returns once no job is queued or running, or at once if the caller is a job.
  void wait_until_idle();

private:
  struct State {
    LeafMutex mutex;
    ConditionVariable posted, idle;
    std::deque<std::function<void()>> jobs;
    unsigned running = 0, sleeping = 0;
    bool is_starting = false, is_polling = false;
    bool are_jobs_frequent = false; ///< The last came so soon that polling would have caught it.
    std::uint64_t idle_since_ns = 0;
    std::atomic<bool> has_news = false; ///< For the thread that polls.
    alignas(64) std::atomic<bool> is_hurried = false;
  };

  void wake_or_start_thread();
  void work();
  static void poll(State& state, std::unique_lock<LeafMutex>& lock);

  const char* const name_;
  const unsigned most_threads_;
  State* state_ = new State; ///< A forked child abandons it for a new one.
  JobPool* older_ = nullptr; ///< All pools are in one list.
};

} // namespace cliffless::os
