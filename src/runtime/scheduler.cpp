#include "runtime/scheduler.hpp"

#include "jit/derived_image.hpp"
#include "memory/columns/layout.hpp"
#include "memory/shared/shared_memory.hpp"
#include "runtime/deadlock.hpp"
#include "runtime/errors.hpp"
#include "runtime/mutex_lending.hpp"

#include <algorithm>
#include <cstdlib>
#include <unistd.h>
#include <utility>

namespace cliffless {

struct Deferred {
  Command command;
  EventPtr event;
  std::uint64_t serial = 0;
  std::size_t obstacles = 0;
};

namespace {

using State = Event::State;

/// The host task whose captures this thread is destroying.
constinit thread_local Deferred* finished_task = nullptr;

bool runs_on_host(const Command& command) {
  return std::holds_alternative<HostTask>(command.operation);
}

/// Whether a command may start as far as this dependency goes, its stream seeing to the rest.
bool allows(const Event& dependency, const Command& command) {
  const Lane* lane = dependency.lane();
  if (lane && !runs_on_host(command) && &lane->device() == &command.lane->device()) return true;
  return dependency.is_done();
}

template <typename Work> bool reporting(ErrorSink* errors, const Work& work) {
  try {
    work();
    return true;
  } catch (...) {
    report_current_exception(errors);
    return false;
  }
}

} // namespace

EventPtr Scheduler::submit(Command& command) {
  auto event = std::make_shared<Event>(State::deferred);
  event->errors = std::move(command.errors);
  if (command.profiled) event->profile = std::make_unique<Profile>();

  const auto allowing = [&](const EventPtr& dependency) { return allows(*dependency, command); };
  if (!runs_on_host(command) && std::ranges::all_of(command.dependencies, allowing)) {
    issue(command, *event);
    event->state_.store(State::issued, std::memory_order_release);
  } else {
    if (auto* launch = std::get_if<Launch>(&command.operation))
      launch->image = &linked_image(*launch->image);
    event->holds = holds_behind(command.dependencies);
    defer(command, event);
  }
  return event;
}

void Scheduler::complete_after(EventPtr event, std::vector<EventPtr> dependencies) {
  Command command{nullptr, HostTask{}, std::move(dependencies), nullptr};
  defer(command, std::move(event));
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
  Lane& lane = *command.lane;
  for (const EventPtr& dependency : command.dependencies)
    if (const Lane* other = dependency->lane();
        other && other != &lane && &other->device() == &lane.device())
      lane.stream().wait_for(other->stream(), dependency->ticket());
  event.ticket_ = columns::issue(command.operation, lane, event.profile.get());
  event.lane_ = &lane;
}

void Scheduler::defer(Command& command, EventPtr event) {
  auto deferred = std::make_shared<Deferred>(std::move(command), std::move(event));
  Lock lock(mutex_);
  deferred->serial = ++deferred_count_;
  unretired_.insert(unretired_.end(), deferred->serial);
  for (const EventPtr& dependency : deferred->command.dependencies) block_on(*dependency, deferred);
  if (deferred->obstacles > 0) return;
  lock.unlock();
  start({std::move(deferred)});
}

void Scheduler::block_on(Event& dependency, const DeferredPtr& deferred) {
  if (allows(dependency, deferred->command)) return;
  ++deferred->obstacles;
  if (Lane* lane = dependency.lane()) {
    if (!watched_.contains(lane)) threads_.post([this, lane] { watch(*lane); });
    watched_[lane].emplace(dependency.ticket(), deferred);
  } else {
    dependency.dependents_.push_back(deferred);
  }
}

void Scheduler::watch(Lane& lane) {
  const tsan::Unwatched unwatched;
  Lock lock(mutex_);
  for (auto& waiting = watched_[&lane]; !waiting.empty();) {
    auto next = waiting.extract(waiting.begin());
    DeferredPtr deferred = std::move(next.mapped());
    lock.unlock();
    reporting(deferred->event->errors.get(), [&] { lane.stream().wait(next.key()); });
    lock.lock();
    if (--deferred->obstacles > 0) continue;
    lock.unlock();
    std::deque<DeferredPtr> ready;
    ready.push_back(std::move(deferred));
    start(std::move(ready));
    lock.lock();
  }
  watched_.erase(&lane);
}

/// Starts commands that have no obstacle left, and those that this frees in turn.
void Scheduler::start(std::deque<DeferredPtr> ready) {
  const tsan::Unwatched unwatched;
  for (; !ready.empty(); ready.pop_front()) {
    const DeferredPtr deferred = ready.front();
    Command& command = deferred->command;
    Event& event = *deferred->event;
    if (const auto* task = std::get_if<HostTask>(&command.operation)) {
      const auto post = [&] { threads_.post([this, deferred] { run_host_task(deferred); }); };
      if (!task->work || !reporting(event.errors.get(), post))
        retire(*deferred, State::complete, ready);
    } else if (reporting(event.errors.get(), [&] { issue(command, event); })) {
      retire(*deferred, State::issued, ready);
    } else {
      // Those who wait for the failed command count on its dependencies being done too.
      for (const EventPtr& dependency : command.dependencies)
        reporting(event.errors.get(), [&] { dependency->wait(); });
      retire(*deferred, State::complete, ready);
    }
  }
}

void Scheduler::run_host_task(const DeferredPtr& deferred) {
  std::unique_ptr<HostWork> work = std::move(std::get<HostTask>(deferred->command.operation).work);
  Event& event = *deferred->event;
  event.state_ = State::running;
  if (event.profile) event.profile->first_part->start = profiling_time();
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
  if (event.profile) event.profile->last_part->end = profiling_time();

  finished_task = deferred.get();
  work.reset();
  if (event.errors) event.errors->deliver_if_closed();
  finished_task = nullptr;
  if (!event.is_under_way()) return complete(*deferred);

  const std::lock_guard lock(mutex_);
  tsan::note_completion();
  std::erase(lingering_, &event);
  has_lingering_ = !lingering_.empty();
  captures_gone_.notify_all();
}

void Scheduler::complete(Deferred& deferred) {
  std::deque<DeferredPtr> ready;
  retire(deferred, State::complete, ready);
  start(std::move(ready));
}

void Scheduler::before_blocking() {
  if (!finished_task || finished_task->event->is_under_way()) return;
  Lock lock(mutex_);
  lingering_.push_back(finished_task->event.get());
  has_lingering_ = true;
  lock.unlock();
  complete(*finished_task);
}

void Scheduler::await_captures(const std::function<bool(const Event&)>& is_chosen) {
  if (has_lingering_ && !finished_task) {
    Lock lock(mutex_);
    captures_gone_.wait(lock, [&] {
      return std::ranges::none_of(lingering_, [&](const Event* task) { return is_chosen(*task); });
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
    if (--dependent->obstacles == 0) ready.push_back(std::move(dependent));
  }

  std::vector<std::function<void()>> due;
  const std::uint64_t oldest = unretired_.empty() ? UINT64_MAX : *unretired_.begin();
  for (; !postponed_.empty() && postponed_.front().first < oldest; postponed_.pop_front())
    due.push_back(std::move(postponed_.front().second));
  if (!due.empty())
    threads_.post([due = std::move(due)] {
      const tsan::Unwatched unwatched;
      reporting(nullptr, Lane::drain_all);
      for (const auto& work : due) reporting(nullptr, work);
    });
  lock.unlock();
  event.state_.notify_all();
}

void Scheduler::after_all_commands(std::function<void()> work) {
  const tsan::Unwatched unwatched;
  Lock lock(mutex_);
  if (!unretired_.empty()) {
    postponed_.emplace_back(deferred_count_, std::move(work));
    return;
  }
  lock.unlock();
  reporting(nullptr, Lane::drain_all);
  reporting(nullptr, work);
}

/// What a live host accessor holds back can never run, and is left alone.
void Scheduler::finish_at_exit() {
  const tsan::Unwatched unwatched;
  {
    const MutexLender lender(nullptr);
    threads_.wait_until_idle();
  }
  try {
    if (reporting(nullptr, Lane::drain_all)) {
      columns::prepare_for_exit();
      shared::prepare_for_exit();
    }
  } catch (...) {
    warn_of_current_exception();
  }
  deliver_errors_at_exit();
}

Scheduler& scheduler() {
  static Scheduler* const instance = [] {
    // A forked child has none of the threads that would do the work.
    static const pid_t process = getpid();
    std::atexit([] {
      if (getpid() == process) scheduler().finish_at_exit();
    });
    return new Scheduler;
  }();
  return *instance;
}

} // namespace cliffless
