// What happens at a fork and at exit, in the order of the phases here. A part registers when it is
// first used, and the first to do so registers this file with the system.
//
// Nothing of ours ends by a static destructor, as the destructors of the program's globals may
// still use SYCL: see runtime/library/immortal_statics.cpp and Library::discard_exit_handlers.
#pragma once

#include <atomic>
#include <memory>

namespace cliffless::os {

/// The one object of its type, which is made at the first call and never destroyed.
template <typename T> T& immortal() {
  static auto* const instance = new T;
  return *instance;
}

/// As immortal(), for an object whose making may wait for the dynamic loader. The loader's thread
/// may come here too, so no guard is held: threads that race each make one, and all get the first.
template <typename Make> auto& immortal_without_guard(Make make) {
  using T = decltype(make());
  static constinit std::atomic<T*> instance = nullptr;
  if (!instance) {
    auto* made = new T(make());
    if (T* none = nullptr; !instance.compare_exchange_strong(none, made)) delete made;
  }
  return *instance;
}

enum class ForkPhase {
  held_commands, ///< They are issued first, which may start a compilation.
  compilations,  ///< They end now, as the child could neither finish them nor take their locks.
  columns,       ///< Restores the layout of the host's memory first. The child makes no columns.
  faults,        ///< The child has no threads to serve them.
  shared_memory, ///< The child leaves its parent's device alone.
  scheduler,     ///< The child forgets the waits of its parent's threads.
  block_pool,    ///< The child leaves its parent's blocks alone.
  job_pools,     ///< The child has none of their threads.
  recorder,      ///< The child has another process id.
};

struct ForkHandlers {
  void (*before)() = nullptr, (*in_parent)() = nullptr, (*in_child)() = nullptr;
};

/// For every fork that begins later. The handlers must live as long as the process.
void at_fork(ForkPhase phase, const ForkHandlers& handlers);

enum class ExitPhase {
  // These run as the main thread ends, which is before any exit handler. A driver's compiler is
  // gone before the handlers that were registered ahead of its first use. The first three run again
  // in our handler, in case another thread called exit().
  issue_held_commands, ///< No later ones are held for fusion.
  finish_compilations, ///< Later ones run on the thread that needs them.
  stop_pooling,        ///< No thread frees memory behind the driver's shutdown.
  free_columns,
  // The rest are one exit handler, so globals that were made after the first at_exit() are gone. A
  // child that was forked after that call skips them, as it has no threads to do the work.
  finish_host_tasks, ///< They may still issue commands.
  restore_memory,    ///< Streams drain, and the host gets its data while the driver still works.
  deliver_errors,    ///< Last, since each phase may add some.
};

/// The action must not throw.
void at_exit(ExitPhase phase, void (*action)());
/// Whether the first phase has begun. An action that is registered after that may never run.
bool is_exiting();

/// Unlike the destructor of a thread_local, the action is not run by exit().
void at_thread_exit(void (*action)());

} // namespace cliffless::os
