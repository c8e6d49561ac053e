#include "runtime/scheduler/mutex_delegation.hpp"

#include "os/lifecycle.hpp"

#include <map>
#include <set>

namespace cliffless {
namespace {

/// Between polls for a delegation.
constexpr std::chrono::microseconds shortest_pause(20), longest_pause(2000);

struct Delegations {
  struct Delegation {
    const Event* awaited;
    std::set<std::mutex*> in_use;
  };

  os::Mutex<os::Rank::delegations> mutex;
  os::ConditionVariable unlocked;
  std::map<os::ThreadId, Delegation> by_thread;
};

Delegations& delegations() { return os::immortal<Delegations>(); }

/// Until this is true, a wait takes no lock.
constinit std::atomic<bool> is_ever_needed = false;

} // namespace

MutexDelegation::MutexDelegation(const Event* awaited) {
  if (!is_ever_needed) return;
  thread_ = os::thread_id();
  const std::lock_guard lock(delegations().mutex);
  delegations().by_thread[thread_].awaited = awaited;
}

MutexDelegation::~MutexDelegation() {
  if (thread_ == 0) return;
  std::unique_lock lock(delegations().mutex);
  const std::set<std::mutex*>& in_use = delegations().by_thread[thread_].in_use;
  delegations().unlocked.wait(lock, [&] { return in_use.empty(); });
  delegations().by_thread.erase(thread_);
}

DelegableMutex::DelegableMutex(std::mutex& mutex, EventPtr acquired)
    : mutex_(mutex), acquired_(std::move(acquired)) {
  is_ever_needed = true;
}

void DelegableMutex::lock() {
  for (auto pause = shortest_pause; !try_lock() && !os::try_lock_for(mutex_, pause);)
    pause = std::min(2 * pause, longest_pause);
}

bool DelegableMutex::try_lock() { return mutex_.try_lock() || try_use_delegation(); }

void DelegableMutex::unlock() {
  if (owner_ == 0) return mutex_.unlock();
  const std::lock_guard lock(delegations().mutex);
  delegations().by_thread[std::exchange(owner_, 0)].in_use.erase(&mutex_);
  delegations().unlocked.notify_all();
}

/// A thread that delegates is blocked, so it stays the owner.
bool DelegableMutex::try_use_delegation() {
  const std::lock_guard lock(delegations().mutex);
  const auto found = delegations().by_thread.find(os::owner_of(mutex_));
  if (found == delegations().by_thread.end()) return false;
  auto& [awaited, in_use] = found->second;
  // A thread that waits for something else may be half way through a change of the data.
  if (awaited && !awaited->depends_on(*acquired_)) return false;
  if (!in_use.insert(&mutex_).second) return false;
  owner_ = found->first;
  return true;
}

} // namespace cliffless
