#include "runtime/scheduler/scheduler.hpp"

#include "jit/derived_image.hpp"
#include "memory/allocations.hpp"
#include "memory/columns/columns.hpp"
#include "memory/footprints.hpp"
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
  std::shared_ptr<StreamGroup> group; ///< It may outlive its queue.
  std::size_t unmet_dependencies = 0;
};

namespace {

using State = Event::State;

/// The host task whose captures this thread is destroying.
constinit thread_local Deferred* finished_task = nullptr;
constinit thread_local Scheduler::Batch* open_batch = nullptr;

bool runs_on_host(const Command& command) {
  return std::holds_alternative<HostTask>(command.operation);
}

/// An issued dependency is met if it is on the same device, since the streams then order the two.
bool is_met(const Event& dependency, const Command& command) {
  const PooledStream* stream = dependency.stream();
  return (stream && !runs_on_host(command) && &stream->device() == &command.stream->device()) ||
         dependency.is_done();
}

bool all_awaited(const Command& command, const auto& predicate) {
  return (!command.predecessor || predicate(*command.predecessor)) &&
         std::ranges::all_of(command.dependencies,
                             [&](const EventPtr& dependency) { return predicate(*dependency); });
}

/// As Event::backlog.
std::uint32_t backlog_of(const Command& command) {
  if (runs_on_host(command)) return 0;
  std::uint32_t longest = 0;
  const bool is_imminent = all_awaited(command, [&](const Event& awaited) {
    const bool is_compatible = !awaited.runs_on || awaited.runs_on == &command.stream->device();
    if (!awaited.is_imminent() || !is_compatible) return is_met(awaited, command);
    longest = std::max(longest, awaited.backlog);
    return true;
  });
  return is_imminent ? longest + 1 : 0;
}

AddressRange borrowed_at(Address address) {
  const AllocationExtent extent =
      allocations().find(pointer_to(address)).value_or(AllocationExtent{});
  return {extent.start, extent.start + extent.bytes};
}

/// The starts of the USM allocations that an operation uses, and zero if it may use any.
std::vector<Address> allocations_used_by(Operation& operation) {
  std::vector<Address> starts;
  for (const MemoryUse& use : footprint_of(operation, Precision::allocations)) {
    if (use.bytes.empty()) continue;
    const std::optional<Allocation> owner = allocations().owner_of(use.bytes.data());
    if (owner && use.bytes.end <= address_of(owner->address) + owner->bytes) {
      if (owner->context != ContextId{}) starts.push_back(address_of(owner->address));
    } else if (std::holds_alternative<Launch>(operation) &&
               use.bytes != borrowed_at(use.bytes.begin)) {
      starts.push_back(0);
    }
  }
  return starts;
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

Scheduler::Batch::Batch() { open_batch = this; }

Scheduler::Batch::~Batch() {
  if (open_batch != this) return;
  const std::shared_ptr<ErrorSink> errors =
      commands_.empty() ? nullptr : commands_.back().first.errors;
  run_and_report(errors.get(), [&] { issue(); });
}

bool Scheduler::Batch::holds(const Event& event) const {
  return std::ranges::any_of(commands_,
                             [&](const auto& held) { return held.second.get() == &event; });
}

void Scheduler::Batch::issue() {
  open_batch = nullptr;
  std::exception_ptr failure;
  Ready ready;
  for (auto& [command, event] : commands_) {
    try {
      scheduler().issue(command, *event);
      scheduler().publish(*event, State::issued, ready);
    } catch (...) {
      if (!failure) failure = std::current_exception();
      scheduler().fail(command, *event, ready);
    }
  }
  scheduler().start(std::move(ready));
  if (failure) std::rethrow_exception(failure);
}

EventPtr Scheduler::submit(Command&& command) {
  auto event = std::make_shared<Event>(State::deferred);
  event->errors = command.errors;
  if (command.profiled) event->profile = std::make_unique<Profile>();
  if (!runs_on_host(command)) event->runs_on = &command.stream->device();
  if (command.compilation) command.dependencies.push_back(event_of(*command.compilation));

  const bool is_ready =
      event->runs_on && all_awaited(command, [&](const Event& awaited) {
        return is_met(awaited, command) ||
               (open_batch && awaited.runs_on == event->runs_on && open_batch->holds(awaited));
      });
  if (is_ready && !open_batch) {
    issue(command, *event);
    event->state_.store(State::issued, std::memory_order_release);
    return event;
  }

  // Later it would be too late for the submission to throw.
  auto* launch = std::get_if<Launch>(&command.operation);
  if (launch && launch->executable) launch->executable->check_launch(launch->geometry);
  if (is_ready) {
    event->backlog = 1;
    open_batch->commands_.emplace_back(std::move(command), event);
  } else {
    if (launch) launch->image = &linked_image(*launch->image);
    event->backlog = backlog_of(command);
    event->host_accesses = host_accesses_behind(command.dependencies);
    defer(std::move(command), event);
  }
  return event;
}

EventPtr Scheduler::event_of(Compilation& compilation) {
  auto event = std::make_shared<Event>(State::running);
  event->backlog = 1;
  compilation.when_done([this, event] {
    Ready ready;
    publish(*event, State::complete, ready);
    start(std::move(ready));
  });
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
  const auto [stream, ticket] = issue_to_stream(command, event.profile.get());
  event.stream_ = stream;
  event.ticket_ = ticket;
  const std::shared_ptr<check::LaunchChecker>& checker = command.checker;
  if (!checker) return;
  // If possible the report comes first, in case the wrong results end the program.
  if (checker->may_wait_for_host())
    threads_.post([checker, stream] { checker->report_faults(*stream); });
  else
    checker->report_faults(*stream);
}

void Scheduler::defer(Command&& command, EventPtr event) {
  std::vector<Address> used = allocations_used_by(command.operation);
  std::shared_ptr<StreamGroup> group = command.group ? command.group->shared_from_this() : nullptr;
  auto deferred =
      std::make_shared<Deferred>(std::move(command), std::move(event), std::move(group));
  Lock lock(mutex_);
  for (const Address start : used)
    deferred_users_.emplace(std::pair(start, deferred->event.get()), deferred->event);
  deferred->event->allocations_ = std::move(used);
  for (const EventPtr& dependency : deferred->command.dependencies) block_on(*dependency, deferred);
  if (const EventPtr& predecessor = deferred->command.predecessor) block_on(*predecessor, deferred);
  if (deferred->unmet_dependencies > 0) return;
  lock.unlock();
  start({std::move(deferred)});
}

void Scheduler::block_on(Event& dependency, const DeferredPtr& deferred) {
  if (is_met(dependency, deferred->command)) return;
  ++deferred->unmet_dependencies;
  if (PooledStream* stream = dependency.stream()) {
    watches_[stream].unwatched.emplace(dependency.ticket(), deferred);
    ensure_watched(*stream);
  } else {
    dependency.dependents_.push_back(deferred);
  }
}

/// Needs the mutex.
void Scheduler::ensure_watched(PooledStream& stream) {
  auto& [unwatched, watched] = watches_[&stream];
  if (unwatched.empty()) return;
  const auto [ticket, deferred] = *unwatched.begin();
  if (!watched.empty() && *watched.begin() <= ticket) return;
  threads_.post([this, &stream, ticket, deferred] { watch(stream, ticket, deferred); });
  unwatched.erase(unwatched.begin());
  watched.insert(ticket);
}

void Scheduler::watch(PooledStream& stream, Ticket ticket, DeferredPtr deferred) {
  std::optional<tsan::IgnoreAccesses> ignored(std::in_place);
  run_and_report(deferred->command.errors.get(), [&] { stream.wait(ticket); });
  Lock lock(mutex_);
  std::multiset<Ticket>& watched = watches_[&stream].watched;
  watched.erase(watched.find(ticket));
  ensure_watched(stream);
  if (--deferred->unmet_dependencies > 0) return;
  lock.unlock();
  DeferredPtr task = start({std::move(deferred)}, /*may_run_host_task=*/true);
  ignored.reset();
  run_host_tasks(std::move(task));
}

/// Starts commands, and those that this frees in turn. If the last is a host task, a caller that
/// may run one gets it back, which saves waking another thread.
Scheduler::DeferredPtr Scheduler::start(Ready ready, bool may_run_host_task) {
  const tsan::IgnoreAccesses ignored;
  for (; !ready.empty(); ready.pop_front()) {
    const DeferredPtr& deferred = ready.front();
    Command& command = deferred->command;
    Event& event = *deferred->event;
    if (const auto* task = std::get_if<HostTask>(&command.operation)) {
      if (task->work && may_run_host_task && ready.size() == 1) return deferred;
      const auto post = [&] { threads_.post([this, deferred] { run_host_tasks(deferred); }); };
      if (task->work && run_and_report(command.errors.get(), post)) continue;
      command.errors.reset();
      publish(event, State::complete, ready);
    } else if (run_and_report(command.errors.get(), [&] { issue(command, event); })) {
      command.errors.reset();
      publish(event, State::issued, ready);
    } else {
      fail(command, event, ready);
    }
  }
  return nullptr;
}

/// Those who wait for a command that was not issued count on its dependencies being done too.
void Scheduler::fail(const Command& command, Event& event, Ready& ready) {
  for (const EventPtr& dependency : command.dependencies)
    run_and_report(command.errors.get(), [&] { dependency->wait(); });
  // In an in-order queue, that is all in its stream.
  event.stream_ = command.stream;
  event.ticket_ = command.group ? Ticket{} : command.stream->last_ticket();
  publish(event, State::issued, ready);
}

void Scheduler::run_host_tasks(DeferredPtr first) {
  for (DeferredPtr task = std::move(first); task;) {
    DeferredPtr next = run_host_task(task);
    const tsan::IgnoreAccesses ignored;
    task = std::move(next);
  }
}

/// Returns the next host task for this thread, or null.
Scheduler::DeferredPtr Scheduler::run_host_task(const DeferredPtr& deferred) {
  std::unique_ptr<HostWork> work = std::move(std::get<HostTask>(deferred->command.operation).work);
  std::shared_ptr<ErrorSink> errors = std::move(deferred->command.errors);
  Event& event = *deferred->event;
  event.state_ = State::running;
  if (event.profile) event.profile->first_part->start = now_ns();
  tsan::note_completion_seen();
  try {
    work->run();
  } catch (...) {
    // The program's own exception goes to its handler as it was thrown.
    if (errors)
      errors->report({std::current_exception()});
    else
      report_current_exception(nullptr);
  }
  if (event.profile) event.profile->last_part->end = now_ns();

  finished_task = deferred.get();
  work.reset();
  if (errors) errors->deliver_if_closed();
  errors.reset();
  finished_task = nullptr;
  if (!event.is_under_way()) {
    Ready ready;
    publish(event, State::complete, ready);
    return start(std::move(ready), /*may_run_host_task=*/true);
  }

  const std::lock_guard lock(mutex_);
  tsan::note_completion();
  std::erase(completed_early_, &event);
  has_completed_early_ = !completed_early_.empty();
  captures_destroyed_.notify_all();
  return nullptr;
}

void Scheduler::before_blocking() {
  if (!finished_task || finished_task->event->is_under_way()) return;
  Lock lock(mutex_);
  completed_early_.push_back(finished_task->event.get());
  has_completed_early_ = true;
  lock.unlock();
  Ready ready;
  publish(*finished_task->event, State::complete, ready);
  start(std::move(ready));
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

/// Gives an event its new state, and adds the commands that it frees to `ready`.
void Scheduler::publish(Event& event, State state, Ready& ready) {
  Lock lock(mutex_);
  if (state == State::complete) tsan::note_completion();
  event.state_ = state;
  for (const Address start : event.allocations_) deferred_users_.erase({start, &event});
  for (DeferredPtr& dependent : std::exchange(event.dependents_, {})) {
    block_on(event, dependent);
    if (--dependent->unmet_dependencies == 0) ready.push_back(std::move(dependent));
  }
  lock.unlock();
  event.state_.notify_all();
}

/// Waits until the imminent ones are in their streams.
std::vector<EventPtr> Scheduler::blocked_users_of(Address allocation) {
  std::vector<EventPtr> users;
  Lock lock(mutex_);
  for (const Address start : {Address{0}, allocation})
    for (auto user = deferred_users_.lower_bound({start, nullptr});
         user != deferred_users_.end() && user->first.first == start; ++user)
      users.push_back(user->second);
  lock.unlock();
  for (const EventPtr& user : users)
    if (user->is_imminent()) user->wait_until_under_way();
  std::erase_if(users, [](const EventPtr& user) { return user->is_under_way(); });
  return users;
}

void Scheduler::after_users_of(AddressRange allocation, std::function<void()> work) {
  const tsan::IgnoreAccesses ignored;
  std::vector<EventPtr> users = blocked_users_of(allocation.begin);
  auto finish = [allocation, work = std::move(work)] {
    const MemoryUse use{allocation, /*writes=*/true};
    PooledStream::for_each([&](PooledStream& stream, Ticket) {
      run_and_report(nullptr, [&] { stream.wait(stream.last_conflict({&use, 1})); });
    });
    run_and_report(nullptr, work);
  };
  if (users.empty()) return finish();
  auto finish_later = [this, allocation, finish = std::move(finish)] {
    const tsan::IgnoreAccesses also_ignored;
    // A host task among the users may have launched kernels.
    blocked_users_of(allocation.begin);
    finish();
  };
  submit(host_command(make_host_work(std::move(finish_later)), std::move(users)));
}

Scheduler& scheduler() {
  static Scheduler* const instance = [] {
    static constexpr os::ForkHandlers on_fork{.before = [] { scheduler().mutex_.lock(); },
                                              .in_parent = [] { scheduler().mutex_.unlock(); },
                                              .in_child =
                                                  [] {
                                                    // The old ones are abandoned, as they hold what
                                                    // the parent's host tasks have captured.
                                                    std::construct_at(&scheduler().watches_);
                                                    std::construct_at(&scheduler().deferred_users_);
                                                    scheduler().mutex_.unlock();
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
