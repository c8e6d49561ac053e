#include "runtime/scheduler/host_tasks.hpp"

#include "runtime/errors.hpp"

namespace cliffless {
namespace {

/// The host task whose captures this thread is destroying.
constinit thread_local Event* finished_task = nullptr;

} // namespace

bool HostTaskRunner::run(Command& task, Event& event) {
  std::unique_ptr<HostWork>& work = std::get<HostTask>(task.operation).work;
  event.note_running();
  if (event.profile) event.profile->first_part->start = now_ns();
  tsan::note_completion_seen();
  try {
    work->run();
  } catch (...) {
    // The program's own exception goes to its handler as it was thrown.
    if (task.errors)
      task.errors->report({std::current_exception()});
    else
      report_current_exception(nullptr);
  }
  if (event.profile) event.profile->last_part->end = now_ns();

  finished_task = &event;
  work.reset();
  if (task.errors) task.errors->deliver_if_closed();
  task.drop_program_code();
  finished_task = nullptr;
  if (!event.is_under_way()) return true;

  const std::lock_guard lock(mutex_);
  tsan::note_completion();
  std::erase(completed_early_, &event);
  has_completed_early_ = !completed_early_.empty();
  captures_destroyed_.notify_all();
  return false;
}

Event* HostTaskRunner::end_early() {
  if (!finished_task || finished_task->is_under_way()) return nullptr;
  const std::lock_guard lock(mutex_);
  completed_early_.push_back(finished_task);
  has_completed_early_ = true;
  return finished_task;
}

void HostTaskRunner::await_captures(const std::function<bool(const Event&)>& matches) {
  if (has_completed_early_ && !finished_task) {
    std::unique_lock lock(mutex_);
    captures_destroyed_.wait(lock, [&] {
      return std::ranges::none_of(completed_early_,
                                  [&](const Event* task) { return matches(*task); });
    });
  }
  tsan::note_completion_seen();
}

} // namespace cliffless
