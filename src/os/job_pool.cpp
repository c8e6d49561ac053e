#include "runtime/scheduler/host_thread_pool.hpp"

#include "support/error.hpp"
#include "support/thread_sanitizer.hpp"

#include <thread>

namespace cliffless {
namespace {

constexpr std::chrono::seconds idle_lifetime(5);

constinit thread_local bool is_host_thread = false;

} // namespace

void HostThreadPool::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  wake_or_start_thread();
  jobs_.push_back(std::move(job));
}

void HostThreadPool::wait_until_idle() {
  if (is_host_thread) return;
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [&] { return jobs_.empty() && running_ == 0; });
}

/// If the thread finds more than one job, it calls this again, so a burst of short jobs starts few
/// threads.
void HostThreadPool::wake_or_start_thread() {
  if (sleeping_ > 0) return posted_.notify_one();
  if (starting_) return;
  try {
    std::thread([this] { work(); }).detach();
    starting_ = true;
  } catch (const std::system_error& error) {
    if (running_ == 0 && !is_host_thread)
      throw Error(Error::Kind::runtime,
                  std::string("cannot start a thread for host tasks: ") + error.what());
  }
}

void HostThreadPool::work() {
  is_host_thread = true;
  std::unique_lock lock(mutex_);
  starting_ = false;
  for (;;) {
    ++sleeping_;
    posted_.wait_for(lock, idle_lifetime, [&] { return !jobs_.empty(); });
    --sleeping_;
    if (jobs_.empty()) return;

    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    ++running_;
    if (!jobs_.empty()) wake_or_start_thread();
    lock.unlock();
    job();
    const tsan::IgnoreAccesses ignored;
    job = nullptr;
    lock.lock();
    if (--running_ == 0) idle_.notify_all();
  }
}

} // namespace cliffless
