#include "runtime/mutex_lending.hpp"

#include "runtime/scheduler.hpp"

#include <condition_variable>
#include <map>
#include <set>

#include <pthread.h>
#include <unistd.h>

namespace cliffless {
namespace {

/// Between looks for a lender.
constexpr std::chrono::microseconds shortest_pause(20), longest_pause(2000);

struct Lenders {
  struct Offer {
    const Event* awaited;
    std::set<std::mutex*> lent;
  };

  std::mutex mutex;
  std::condition_variable given_back;
  std::map<pid_t, Offer> offers;
};

Lenders& lenders() {
  static auto* const instance = new Lenders;
  return *instance;
}

/// Spares the waits of all other programs a lock.
constinit std::atomic<bool> has_had_borrowers = false;

/// Zero if it is free. glibc notes the owner of every kind of mutex.
pid_t owner_of(std::mutex& mutex) {
  return std::atomic_ref(mutex.native_handle()->__data.__owner).load(std::memory_order_relaxed);
}

bool try_lock_for(std::mutex& mutex, std::chrono::nanoseconds limit) {
  const std::chrono::nanoseconds end = std::chrono::system_clock::now().time_since_epoch() + limit;
  const timespec deadline{end.count() / std::nano::den, end.count() % std::nano::den};
  return pthread_mutex_timedlock(mutex.native_handle(), &deadline) == 0;
}

} // namespace

bool is_held_by_this_thread(std::mutex& mutex) { return owner_of(mutex) == gettid(); }

MutexLender::MutexLender(const Event* awaited) {
  if (!has_had_borrowers) return;
  thread_ = gettid();
  const std::lock_guard lock(lenders().mutex);
  lenders().offers[thread_].awaited = awaited;
}

MutexLender::~MutexLender() {
  if (thread_ == 0) return;
  std::unique_lock lock(lenders().mutex);
  lenders().given_back.wait(lock, [&] { return lenders().offers[thread_].lent.empty(); });
  lenders().offers.erase(thread_);
}

MutexBorrower::MutexBorrower(std::mutex& mutex, EventPtr acquired)
    : mutex_(mutex), acquired_(std::move(acquired)) {
  has_had_borrowers = true;
}

void MutexBorrower::lock() {
  for (auto pause = shortest_pause; !try_lock() && !try_lock_for(mutex_, pause);)
    pause = std::min(2 * pause, longest_pause);
}

bool MutexBorrower::try_lock() { return mutex_.try_lock() || try_borrow(); }

void MutexBorrower::unlock() {
  if (lender_ == 0) return mutex_.unlock();
  const std::lock_guard lock(lenders().mutex);
  lenders().offers[std::exchange(lender_, 0)].lent.erase(&mutex_);
  lenders().given_back.notify_all();
}

/// A thread that has made an offer is blocked, so it stays the owner.
bool MutexBorrower::try_borrow() {
  const std::lock_guard lock(lenders().mutex);
  const auto found = lenders().offers.find(owner_of(mutex_));
  if (found == lenders().offers.end()) return false;
  auto& [awaited, lent] = found->second;
  // A thread that waits for something else may be half way through a change of the data.
  if (awaited && !scheduler().depends_on(*awaited, *acquired_)) return false;
  if (!lent.insert(&mutex_).second) return false;
  lender_ = found->first;
  return true;
}

} // namespace cliffless
