// Lets a thread wait for a command while it holds the use_mutex mutex that the command needs. The
// command then runs under that thread's lock, which keeps all others out just as well.
#pragma once

#include "runtime/event.hpp"

#include <mutex>

#include <sys/types.h>

namespace cliffless {

bool is_held_by_this_thread(std::mutex& mutex);

/// While it lives, the commands that `awaited` depends on may borrow the mutexes that this thread
/// holds. If that is null, any command may. The destructor waits until all are given back.
class MutexLender {
public:
  explicit MutexLender(const Event* awaited);
  MutexLender(const MutexLender&) = delete;
  ~MutexLender();

private:
  pid_t thread_ = 0; ///< Zero if the program has never given a mutex to a command.
};

/// A Lockable that takes a mutex of the program's, or borrows it from a MutexLender.
class MutexBorrower {
public:
  /// Whatever needs the mutex must depend on `acquired`.
  MutexBorrower(std::mutex& mutex, EventPtr acquired);

  void lock();
  bool try_lock();
  void unlock();

private:
  bool try_borrow();

  std::mutex& mutex_;
  EventPtr acquired_;
  pid_t lender_ = 0;
};

} // namespace cliffless
