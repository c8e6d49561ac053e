#include "runtime/scheduler/scheduler.hpp"

#include "jit/derived_image.hpp"
#include "memory/columns/columns.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/lifecycle.hpp"
#include "runtime/errors.hpp"
#include "runtime/scheduler/deadlock.hpp"
#include "runtime/scheduler/mutex_delegation.hpp"

#include <utility>

namespace cliffless {

struct Deferred {
  Command command;
  EventPtr event;
  std::uint64_t serial = 0;
  std::size_t unmet_dependencies = 0;
};

namespace {

using State = Event::State;

/// The host task whose captures this thread is destroying.
constinit thread_local Deferred* finished_task = nullptr;

bool runs_on_host(const Command& command) {
  return std::holds_alternative<HostTask>(command.operation);
}

/// An issued dependency is met if it is on the same device, since the streams then order the two.
bool is_met(const Event& dependency, const Command& command) {
  const PooledStream* stream = dependency.stream();
  return (stream && !runs_on_host(command) && &stream->device() == &command.stream->device()) ||
         dependency.is_done();
}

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

EventPtr Scheduler::submit(Command&& command) {
  auto event = std::make_shared<Event>(State::deferred);
  event->errors = std::move(command.errors);
  if (command.profiled) event->profile = std::make_unique<Profile>();

  const auto met = [&](const EventPtr& dependency) { return is_met(*dependency, command); };
  if (!runs_on_host(command) && std::ranges::all_of(command.dependencies, met)) {
    issue(command, *event);
    event->state_.store(State::issued, std::memory_order_release);
  } else {
    if (auto* launch = std::get_if<Launch>(&command.operation))
      launch->image = &linked_image(*launch->image);
    event->host_accesses = host_accesses_behind(command.dependencies);
    defer(std::move(command), event);
  }
  return event;
}

void Scheduler::complete_after(EventPtr event, std::vector<EventPtr> dependencies) {
  defer(host_command(nullptr, std::move(dependencies)), std::move(event));
}

bool Scheduler::depends_on(const Event& event, const Event& other) {
  if (event.is_under_way()) return false;
  const std::lock_guard lock(mutex_);
  std::set<const Event*> seen;
  for (std::deque unvisited{&other}; !unvisited.empty(); unvisited.pop_front()) {
    if (unvisited.front() == &event) return true;
    for (const DeferredPtr& dependent : unvisited.front()->dependents_)
      if (seen.insert(dependent->event.get()).second) unvisited.push_back(dependent->event.get());
  }
  return false;
}

void Scheduler::issue(Command& command, Event& event) {
  PooledStream& stream = *command.stream;
  for (const EventPtr& dependency : command.dependencies)
    if (const PooledStream* other = dependency->stream();
        other && other != &stream && &other->device() == &stream.device())
      stream.wait_for(*other, dependency->ticket());
  const std::shared_ptr<check::LaunchChecker>& checker = command.checker;
  if (checker) checker->prepare(std::get<Launch>(command.operation), stream);
  event.ticket_ = columns::issue(command.operation, stream, event.profile.get());
  event.stream_ = &stream;
  if (!checker) return;
  // If possible the report comes first, in case the wrong results end the program.
  if (checker->may_wait_for_host())
    threads_.post([checker, &stream] { checker->report_faults(stream); });
  else
    checker->report_faults(stream);
}

void Scheduler::defer(Command&& command, EventPtr event) {
  auto deferred = std::make_shared<Deferred>(std::move(command), std::move(event));
  Lock lock(mutex_);
  deferred->serial = ++deferred_count_;
  unretired_.insert(unretired_.end(), deferred->serial);
  for (const EventPtr& dependency : deferred->command.dependencies) block_on(*dependency, deferred);
  if (deferred->unmet_dependencies > 0) return;
  lock.unlock();
  start({std::move(deferred)});
}

void Scheduler::block_on(Event& dependency, const DeferredPtr& deferred) {
  if (is_met(dependency, deferred->command)) return;
  ++deferred->unmet_dependencies;
  if (PooledStream* stream = dependency.stream()) {
    if (!watched_.contains(stream)) threads_.post([this, stream] { watch(*stream); });
    watched_[stream].emplace(dependency.ticket(), deferred);
  } else {
    dependency.dependents_.push_back(deferred);
  }
}

void Scheduler::watch(PooledStream& stream) {
  const tsan::IgnoreAccesses ignored;
  Lock lock(mutex_);
  for (auto& waiting = watched_[&stream]; !waiting.empty();) {
    auto next = waiting.extract(waiting.begin());
    DeferredPtr deferred = std::move(next.mapped());
    lock.unlock();
    run_and_report(deferred->event->errors.get(), [&] { stream.wait(next.key()); });
    lock.lock();
    if (--deferred->unmet_dependencies > 0) continue;
    lock.unlock();
    start({std::move(deferred)});
    lock.lock();
  }
  watched_.erase(&stream);
}

/// Starts commands that have no dependency left, and those that this frees in turn.
void Scheduler::start(std::deque<DeferredPtr> ready) {
  const tsan::IgnoreAccesses ignored;
  for (; !ready.empty(); ready.pop_front()) {
    const DeferredPtr deferred = ready.front();
    Command& command = deferred->command;
    Event& event = *deferred->event;
    if (const auto* task = std::get_if<HostTask>(&command.operation)) {
      const auto post = [&] { threads_.post([this, deferred] { run_host_task(deferred); }); };
      if (!task->work || !run_and_report(event.errors.get(), post))
        retire(*deferred, State::complete, ready);
    } else if (run_and_report(event.errors.get(), [&] { issue(command, event); })) {
      retire(*deferred, State::issued, ready);
    } else {
      // Those who wait for the failed command count on its dependencies being done too.
      for (const EventPtr& dependency : command.dependencies)
        run_and_report(event.errors.get(), [&] { dependency->wait(); });
      retire(*deferred, State::complete, ready);
    }
  }
}

void Scheduler::run_host_task(const DeferredPtr& deferred) {
  std::unique_ptr<HostWork> work = std::move(std::get<HostTask>(deferred->command.operation).work);
  Event& event = *deferred->event;
  event.state_ = State::running;
  if (event.profile) event.profile->first_part->start = now_ns();
  tsan::note_completion_seen();
  try {
    work->run();
  } catch (...) {
    // The program's own exception goes to its handler as it was thrown.
    if (event.errors)
      event.errors->report({std::current_exception()});
    else
      report_current_exception(nullptr);
  }
  if (event.profile) event.profile->last_part->end = now_ns();

  finished_task = deferred.get();
  work.reset();
  if (event.errors) event.errors->deliver_if_closed();
  finished_task = nullptr;
  if (!event.is_under_way()) return complete(*deferred);

  const std::lock_guard lock(mutex_);
  tsan::note_completion();
  std::erase(completed_early_, &event);
  has_completed_early_ = !completed_early_.empty();
  captures_destroyed_.notify_all();
}

void Scheduler::complete(Deferred& deferred) {
  std::deque<DeferredPtr> ready;
  retire(deferred, State::complete, ready);
  start(std::move(ready));
}

void Scheduler::before_blocking() {
  if (!finished_task || finished_task->event->is_under_way()) return;
  Lock lock(mutex_);
  completed_early_.push_back(finished_task->event.get());
  has_completed_early_ = true;
  lock.unlock();
  complete(*finished_task);
}

void Scheduler::await_captures(const std::function<bool(const Event&)>& matches) {
  if (has_completed_early_ && !finished_task) {
    Lock lock(mutex_);
    captures_destroyed_.wait(lock, [&] {
      return std::ranges::none_of(completed_early_,
                                  [&](const Event* task) { return matches(*task); });
    });
  }
  tsan::note_completion_seen();
}

/// Publishes the event's new state, and adds the commands that it frees to `ready`.
void Scheduler::retire(Deferred& deferred, State state, std::deque<DeferredPtr>& ready) {
  Event& event = *deferred.event;
  Lock lock(mutex_);
  unretired_.erase(deferred.serial);
  tsan::note_completion();
  event.state_ = state;
  for (DeferredPtr& dependent : std::exchange(event.dependents_, {})) {
    block_on(event, dependent);
    if (--dependent->unmet_dependencies == 0) ready.push_back(std::move(dependent));
  }

  std::vector<std::function<void()>> due;
  const std::uint64_t oldest = unretired_.empty() ? UINT64_MAX : *unretired_.begin();
  for (; !postponed_.empty() && postponed_.front().first < oldest; postponed_.pop_front())
    due.push_back(std::move(postponed_.front().second));
  if (!due.empty())
    threads_.post([due = std::move(due)] {
      const tsan::IgnoreAccesses ignored;
      run_and_report(nullptr, PooledStream::drain_all);
      for (const auto& work : due) run_and_report(nullptr, work);
    });
  lock.unlock();
  event.state_.notify_all();
}

void Scheduler::after_all_commands(std::function<void()> work) {
  const tsan::IgnoreAccesses ignored;
  Lock lock(mutex_);
  if (!unretired_.empty()) {
    postponed_.emplace_back(deferred_count_, std::move(work));
    return;
  }
  lock.unlock();
  run_and_report(nullptr, PooledStream::drain_all);
  run_and_report(nullptr, work);
}

Scheduler& scheduler() {
  static Scheduler* const instance = [] {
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
