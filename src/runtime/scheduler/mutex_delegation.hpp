// Lets a thread wait for a command while it holds the use_mutex mutex that the command needs. The
// command then runs under that thread's lock, which keeps all others out just as well.
#pragma once

#include "os/threads.hpp"
#include "runtime/scheduler/event.hpp"

namespace cliffless {

/// While it lives, the commands that `awaited` depends on may run under the mutexes that this
/// thread holds. If that is null, any command may. The destructor waits until none does.
class MutexDelegation {
public:
  explicit MutexDelegation(const Event* awaited);
  MutexDelegation(const MutexDelegation&) = delete;
  ~MutexDelegation();

private:
  os::ThreadId thread_ = 0; ///< Zero if the program has never given a mutex to a command.
};

/// A Lockable that locks a mutex of the program's, or has it from its owner's MutexDelegation.
class DelegableMutex {
public:
  /// Whatever needs the mutex must depend on `acquired`.
  DelegableMutex(std::mutex& mutex, EventPtr acquired);

  void lock();
  bool try_lock();
  void unlock();

private:
  bool try_use_delegation();

  std::mutex& mutex_;
  EventPtr acquired_;
  os::ThreadId owner_ = 0; ///< The thread that has delegated it, if any has.
};

} // namespace cliffless
