// The process's one scheduler, and its work at a fork and at exit.
#include "memory/columns/columns.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"
#include "runtime/errors.hpp"
#include "runtime/scheduler/mutex_delegation.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace cliffless {
namespace {

/// For the phases of exit, which cannot throw.
template <void (*action)()> void warning_of_failure() {
  try {
    action();
  } catch (...) {
    warn_of_current_exception();
  }
}

void restore_memory() {
  if (!run_and_report(nullptr, PooledStream::drain_all)) return;
  columns::prepare_for_exit();
  shared::prepare_for_exit();
}

} // namespace

Scheduler& scheduler() {
  static Scheduler* const instance = [] {
    // The old ones are abandoned, as they hold what the parent's host tasks have captured.
    static constexpr os::ForkHandlers on_fork{.in_child = [] {
      std::construct_at(&scheduler().watches_);
      std::construct_at(&scheduler().host_tasks);
      scheduler().usm_users.forget_all();
    }};
    os::at_fork(os::ForkPhase::scheduler, on_fork);
    os::at_exit(os::ExitPhase::free_columns, warning_of_failure<columns::prepare_for_exit>);
    os::at_exit(os::ExitPhase::finish_host_tasks, [] {
      // What a live host accessor holds back can never run, and is left alone.
      const MutexDelegation delegation(nullptr);
      scheduler().threads_.wait_until_idle();
    });
    os::at_exit(os::ExitPhase::restore_memory, warning_of_failure<restore_memory>);
    os::at_exit(os::ExitPhase::deliver_errors, deliver_errors_at_exit);
    columns::set_error_handler([] { report_current_exception(nullptr); });
    return new Scheduler;
  }();
  return *instance;
}

} // namespace cliffless
