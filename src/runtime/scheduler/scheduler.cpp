#include "runtime/scheduler/scheduler.hpp"

#include "jit/jit.hpp"
#include "runtime/errors.hpp"
#include "runtime/scheduler/deadlock.hpp"
#include "runtime/scheduler/recycling_allocator.hpp"

#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace cliffless {
namespace {

using State = Event::State;

bool all_awaited(const Command& command, const auto& predicate) {
  return (!command.predecessor || predicate(*command.predecessor)) &&
         std::ranges::all_of(command.dependencies,
                             [&](const EventPtr& dependency) { return predicate(*dependency); });
}

/// As Event::backlog.
std::uint32_t backlog_of(const Command& command) {
  if (command.runs_on_host()) return 0;
  std::uint32_t longest = 0;
  const bool is_imminent = all_awaited(command, [&](const Event& awaited) {
    const bool is_compatible = !awaited.runs_on || awaited.runs_on == &command.stream->device();
    if (!awaited.is_imminent() || !is_compatible) return command.is_met(awaited);
    longest = std::max(longest, awaited.backlog);
    return true;
  });
  return is_imminent ? longest + 1 : 0;
}

/// Those who wait for a command that was not issued count on its dependencies being done too.
StreamGroup::Position position_after_failure(const Command& command) {
  for (const EventPtr& dependency : command.dependencies)
    run_and_report(command.errors.get(), [&] { dependency->wait(); });
  // In an in-order queue, that is all in its stream.
  return {command.stream, command.group ? Ticket{} : command.stream->last_ticket()};
}

void meet_one_dependency(DeferredPtr deferred, llvm::SmallVectorImpl<DeferredPtr>& ready) {
  if (--deferred->unmet_dependencies == 0) ready.push_back(std::move(deferred));
}

} // namespace

// Submission

Scheduler::Batch::Batch() { open_ = this; }

Scheduler::Batch::~Batch() {
  if (open_ != this) return;
  const std::shared_ptr<ErrorSink> errors =
      commands_.empty() ? nullptr : commands_.back().first.errors;
  run_and_report(errors.get(), [&] { issue(); });
}

bool Scheduler::Batch::holds(const Event& event) {
  return open_ && std::ranges::any_of(open_->commands_, [&](const auto& held) {
           return held.second.get() == &event;
         });
}

void Scheduler::Batch::issue() {
  open_ = nullptr;
  for (CommandHolder* holder : holders_) holder->close();
  std::exception_ptr failure;
  Worklist work;
  for (auto& [command, event] : commands_) {
    try {
      scheduler().issue(command, *event);
      scheduler().publish(*event, State::issued, work);
    } catch (...) {
      if (!failure) failure = std::current_exception();
      scheduler().fail(command, *event, work);
    }
  }
  scheduler().start(work);
  if (failure) std::rethrow_exception(failure);
}

EventPtr Scheduler::submit(Command&& command, const std::shared_ptr<ErrorSink>& errors) {
  if (command.compilation) command.dependencies.push_back(event_of(*command.compilation));
  if (command.predecessor) release(*command.predecessor);
  for (const EventPtr& dependency : command.dependencies) release(*dependency);
  const Device* runs_on = command.runs_on_host() ? nullptr : &command.stream->device();
  const bool is_ready =
      runs_on && all_awaited(command, [&](const Event& awaited) {
        return command.is_met(awaited) || (awaited.runs_on == runs_on && Batch::holds(awaited));
      });
  EventPtr event = is_ready
                       ? std::make_shared<Event>(State::deferred)
                       : std::allocate_shared<Event>(RecyclingAllocator<Event>(), State::deferred);
  event->errors = errors;
  event->runs_on = runs_on;
  if (command.profiled) event->profile = std::make_unique<Profile>();
  if (is_ready && !Batch::open_) {
    issue(command, *event);
    event->state_.store(State::issued, std::memory_order_release);
    return event;
  }

  command.errors = errors;
  // Later it would be too late for the submission to throw.
  auto* launch = std::get_if<Launch>(&command.operation);
  if (launch && launch->executable) launch->executable->check_launch(launch->geometry);
  if (is_ready) {
    event->backlog = 1;
    Batch::open_->commands_.emplace_back(std::move(command), event);
  } else {
    if (launch) launch->image = &lasting_image(*launch->image);
    event->backlog = backlog_of(command);
    event->host_accesses = host_accesses_behind(command.dependencies);
    usm_users.add(command.operation, event);
    defer(std::move(command), event);
  }
  return event;
}

void Scheduler::release(CommandHolder& holder) {
  if (Batch::open_)
    Batch::open_->holders_.push_back(&holder);
  else
    holder.close();
}

void Scheduler::end_hold(Command& command, std::optional<StreamGroup::Position> end,
                         std::span<const EventPtr> events) {
  if (!end) end = position_after_failure(command);
  command.drop_program_code();
  Worklist work;
  // Once the first is under way, its queue counts on all being so.
  for (const EventPtr& event : llvm::reverse(events)) {
    event->stream_ = end->stream;
    event->ticket_ = end->ticket;
    publish(*event, State::issued, work);
  }
  if (!work.ready.empty() || !work.jobs.empty()) start(work);
}

EventPtr Scheduler::event_of(Compilation& compilation) {
  auto event = std::make_shared<Event>(State::running);
  event->backlog = 1;
  compilation.when_done([this, event] { complete(*event); });
  return event;
}

void Scheduler::complete_after(EventPtr event, EventList dependencies) {
  defer(host_command(nullptr, std::move(dependencies)), std::move(event));
}

void Scheduler::before_blocking() {
  threads_.hurry();
  if (Event* task = host_tasks.end_early()) complete(*task);
}

void Scheduler::defer(Command&& command, EventPtr event) {
  auto deferred = std::allocate_shared<Deferred>(RecyclingAllocator<Deferred>(), std::move(command),
                                                 std::move(event));
  const Command& held = deferred->command;
  // One more keeps other threads from starting it while this one looks at it.
  deferred->unmet_dependencies.store(held.dependencies.size() + (held.predecessor ? 2 : 1),
                                     std::memory_order_relaxed);
  Worklist work;
  all_awaited(held, [&](Event& dependency) {
    if (!dependency.add_dependent(deferred)) resolve(dependency, deferred, work);
    return true;
  });
  meet_one_dependency(std::move(deferred), work.ready);
  start(work);
}

// Progress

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

void Scheduler::complete(Event& event) {
  Worklist work;
  publish(event, State::complete, work);
  start(work);
}

void Scheduler::fail(Command& command, Event& event, Worklist& work) {
  const auto [stream, ticket] = position_after_failure(command);
  event.stream_ = stream;
  event.ticket_ = ticket;
  command.drop_program_code();
  publish(event, State::issued, work);
}

void Scheduler::publish(Event& event, State state, Worklist& work) {
  for (DeferredPtr& dependent : event.get_under_way(state))
    resolve(event, std::move(dependent), work);
  if (state == State::complete) usm_users.after_host_work();
}

/// The dependency is under way.
void Scheduler::resolve(const Event& dependency, DeferredPtr dependent, Worklist& work) {
  if (dependent->command.is_met(dependency))
    meet_one_dependency(std::move(dependent), work.ready);
  else if (std::optional<StreamWait> wait =
               watches_.add({dependency.stream(), dependency.ticket(), std::move(dependent)}))
    work.jobs.emplace_back(std::move(*wait));
}

void Scheduler::start(Worklist& work) {
  const tsan::IgnoreAccesses ignored;
  while (std::optional<Job> job = start_all_but_last(work)) post(std::move(*job), work);
}

/// Starts commands, and those that this frees in turn. If a job is all that is left, the caller
/// gets it, as a thread of ours need not wake another.
std::optional<Scheduler::Job> Scheduler::start_all_but_last(Worklist& work) {
  const tsan::IgnoreAccesses ignored;
  for (std::size_t next = 0;;) {
    if (next == work.ready.size() && work.jobs.size() <= 1) break;
    if (!work.jobs.empty()) {
      post(work.jobs.pop_back_val(), work);
      continue;
    }
    DeferredPtr deferred = std::move(work.ready[next++]);
    Command& command = deferred->command;
    Event& event = *deferred->event;
    if (const auto* task = std::get_if<HostTask>(&command.operation); task && task->work) {
      work.jobs.emplace_back(std::move(deferred));
    } else if (task || run_and_report(command.errors.get(), [&] { issue(command, event); })) {
      command.drop_program_code();
      publish(event, task ? State::complete : State::issued, work);
    } else {
      fail(command, event, work);
    }
  }
  work.ready.clear();
  return work.jobs.empty() ? std::nullopt : std::optional(work.jobs.pop_back_val());
}

void Scheduler::post(Job job, Worklist& work) {
  try {
    threads_.post([this, first = job]() mutable {
      Worklist own;
      for (std::optional<Job> next = std::move(first); next; next = start_all_but_last(own))
        run(std::move(*next), own);
    });
  } catch (...) {
    // A stream always drains, so any thread can wait for one.
    auto* task = std::get_if<DeferredPtr>(&job);
    if (!task) return run(std::move(job), work);
    report_current_exception((*task)->command.errors.get());
    (*task)->command.drop_program_code();
    publish(*(*task)->event, State::complete, work);
  }
}

void Scheduler::run(Job job, Worklist& work) {
  auto* task = std::get_if<DeferredPtr>(&job);
  const bool must_complete = task && host_tasks.run((*task)->command, *(*task)->event);
  const tsan::IgnoreAccesses ignored;
  if (task) {
    if (must_complete) publish(*(*task)->event, State::complete, work);
    return task->reset();
  }
  auto& [stream, ticket, waiter] = std::get<StreamWait>(job);
  run_and_report(waiter->command.errors.get(), [&] { stream->wait(ticket); });
  if (std::optional<StreamWait> next = watches_.end(*stream, ticket))
    work.jobs.emplace_back(std::move(*next));
  meet_one_dependency(std::move(waiter), work.ready);
}

} // namespace cliffless
