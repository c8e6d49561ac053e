#include "os/job_pool.hpp"

#include "os/cores.hpp"
#include "os/lifecycle.hpp"
#include "os/processor.hpp"
#include "os/threads.hpp"
#include "support/clock.hpp"
#include "support/error.hpp"
#include "support/thread_sanitizer.hpp"

#include <atomic>
#include <system_error>

namespace cliffless::os {
namespace {

constexpr std::chrono::seconds idle_lifetime(5);
/// A look every so often is no slower than a wake-up, and lets the poster get some jobs ahead.
constexpr std::uint64_t polling_ns = 30'000, ns_between_polls = 10'000;

constinit std::atomic<JobPool*> newest_pool = nullptr;
constinit thread_local const JobPool* own_pool = nullptr;

} // namespace

JobPool::JobPool(const char* name, unsigned most_threads)
    : name_(name), most_threads_(most_threads) {
  static constexpr ForkHandlers on_fork{.in_child = [] {
    for (JobPool* pool = newest_pool; pool; pool = pool->older_) pool->state_ = new State;
    own_pool = nullptr;
  }};
  at_fork(ForkPhase::job_pools, on_fork);
  // Its threads would otherwise ask, and that may take the dynamic loader's lock.
  usable_cores();
  while (!newest_pool.compare_exchange_weak(older_, this)) {
  }
}

void JobPool::post(std::function<void()> job) {
  const std::lock_guard lock(state_->mutex);
  wake_or_start_thread();
  state_->jobs.push_back(std::move(job));
}

void JobPool::wait_until_idle() {
  if (own_pool == this) return;
  std::unique_lock lock(state_->mutex);
  state_->idle.wait(lock, [&] { return state_->jobs.empty() && state_->running == 0; });
}

/// If the thread finds more than one job, it calls this again, so a burst of short jobs starts few
/// threads.
void JobPool::wake_or_start_thread() {
  State& state = *state_;
  if (state.is_polling) return state.has_news.store(true, std::memory_order_relaxed);
  if (state.running == 0) state.are_jobs_frequent = now_ns() - state.idle_since_ns < polling_ns;
  if (state.sleeping > 0) return state.posted.notify_one();
  if (state.is_starting || state.running >= most_threads_) return;
  try {
    if (name_)
      start_service_thread(name_, deep_stack_bytes(), [this] { work(); });
    else
      start_thread([this] { work(); });
    state.is_starting = true;
  } catch (const std::system_error& error) {
    if (state.running == 0)
      throw Error(Error::Kind::runtime, std::string("cannot start a thread: ") + error.what());
  }
}

/// Stays awake for a moment, which spares the poster of the next job a system call. It does not
/// yield, as the job would then wait for another thread's whole time slice.
void JobPool::poll(State& state, std::unique_lock<LeafMutex>& lock) {
  state.is_polling = true;
  state.has_news = state.is_hurried = false;
  lock.unlock();
  for (std::uint64_t next = now_ns(), end = next + polling_ns; next < end && !state.has_news;)
    for (next += ns_between_polls; now_ns() < next && !(state.is_hurried && state.has_news);)
      spin_hint();
  lock.lock();
  state.is_polling = false;
}

void JobPool::work() {
  own_pool = this;
  State& state = *state_;
  const bool may_poll = !name_ && usable_cores() > 1;
  std::unique_lock lock(state.mutex);
  state.is_starting = false;
  for (;;) {
    if (may_poll && state.jobs.empty() && !state.is_polling) {
      state.idle_since_ns = now_ns();
      if (state.are_jobs_frequent) poll(state, lock);
    }
    ++state.sleeping;
    state.posted.wait_for(lock, idle_lifetime, [&] { return !state.jobs.empty(); });
    --state.sleeping;
    if (state.jobs.empty()) return;

    std::function<void()> job = std::move(state.jobs.front());
    state.jobs.pop_front();
    ++state.running;
    if (!state.jobs.empty()) wake_or_start_thread();
    lock.unlock();
    job();
    const tsan::IgnoreAccesses ignored;
    job = nullptr;
    lock.lock();
    if (--state.running == 0) state.idle.notify_all();
  }
}

} // namespace cliffless::os
