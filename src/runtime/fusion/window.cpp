#include "runtime/fusion/window.hpp"

#include "memory/footprints.hpp"
#include "os/libraries.hpp"
#include "record/recorder.hpp"
#include "runtime/errors.hpp"
#include "runtime/fusion/windows.hpp"
#include "runtime/scheduler/scheduler.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::fusion {
namespace {

using Outcome = Predictor::Outcome;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr std::chrono::microseconds polling_interval{20};

/// Whether any command so far might run until the host lets it end.
constinit std::atomic<bool> may_wait_for_host = false;

void note_if_waiting(Operation& operation) {
  auto* launch = std::get_if<Launch>(&operation);
  if (launch ? signature_of(*launch->image).reach.may_wait
             : std::holds_alternative<NativeCommand>(operation))
    may_wait_for_host.store(true, relaxed);
}

bool leaves_room(const Operation& operation, const Device& device) {
  return std::holds_alternative<Launch>(operation) && load_of(operation, device) == Load::partial;
}

} // namespace

// Holding

void Window::close_if_first_is(Operation& operation) {
  if (!gains_from_replay(operation, device)) return;
  const std::uint64_t repeat_key = repeat_key_of(operation, kind_of(operation, device));
  std::unique_lock lock(mutex_);
  if (state_ != State::open || repeat_key != repeat_keys_[0] || events_.size() < 2 || is_series() ||
      !replay_.gains(events_.size() - 1))
    return;
  lock.unlock();
  close_because(Outcome::not_fused, /*comes_round=*/true);
}

Window::Arrival Window::note(Command& command) {
  for (const EventPtr& dependency : command.dependencies)
    if (dependency->holder != this) Scheduler::release(*dependency);
  if (record::is_on()) explainer_.note(command.operation, device, command.profiled);
  std::uint64_t kind = kind_of(command.operation, device);
  if (kind == 0) note_if_waiting(command.operation);
  if (command.profiled) kind = 0;
  return {kind,
          predictor_.note(kind, [&] { return exact_key_of(command.operation, kind, device); })};
}

bool Window::can_run_now(Command& command) const {
  return !command.compilation && is_in_reach(command.operation, device);
}

EventPtr Window::open_or_submit(Command&& command, const Arrival& arrival,
                                const std::shared_ptr<ErrorSink>& errors) {
  const auto is_met = [&](const EventPtr& other) { return !other || command.is_met(*other); };
  if (arrival.prediction.is_followed && is_met(command.predecessor) &&
      std::ranges::all_of(command.dependencies, is_met) && can_run_now(command)) {
    const std::uint64_t repeat_key = repeat_key_of(command.operation, arrival.kind);
    const std::lock_guard lock(mutex_);
    if (state_ == State::empty && watch_for_expiry()) {
      EventPtr event = add(std::move(command.operation), arrival.prediction, repeat_key);
      openings_.store(openings_.load(relaxed) + 1, relaxed);
      event->errors = whole_.errors = errors;
      whole_.stream = command.stream;
      whole_.dependencies = std::move(command.dependencies);
      whole_.group = command.group;
      if (command.group) streams_ = command.group->shared_from_this();
      return event;
    }
  }
  EventPtr event = scheduler().submit(std::move(command), errors);
  if (arrival.kind != 0) event->holder = this;
  return event;
}

/// That must neither keep the earlier commands from running beside a copy or another queue, nor
/// hold them up until the host has seen them end.
bool Window::may_all_wait_for(const Event& dependency) const {
  const auto is_it = [&](const EventPtr& held) { return held.get() == &dependency; };
  const auto implies_it = [&](const EventPtr& other) {
    return other->stream() == dependency.stream() && other->ticket() >= dependency.ticket();
  };
  if (!whole_.is_met(dependency)) return std::ranges::any_of(events_, is_it);
  return !dependency.stream() || (dependency.holder == this && !may_wait_for_host) ||
         (!whole_.group && dependency.stream() == whole_.stream) ||
         std::ranges::any_of(whole_.dependencies, implies_it) || dependency.is_done();
}

/// Out of order, a command that does not need the latest must not come to wait for a long kernel
/// that it could run beside, nor for anything that may wait for the host.
bool Window::may_line_up(const Command& command) const {
  return !whole_.group || llvm::is_contained(command.dependencies, events_.back()) ||
         !(may_wait_for_host || has_room_beside_ || leaves_room(command.operation, device));
}

/// A kernel is not fused with its own repeat, nor replayed with its exact repeat, so that loops
/// which time one keep their meaning.
bool Window::may_follow(Operation& operation, std::uint64_t kind, std::uint64_t repeat_key) {
  if (!llvm::is_contained(std::span(repeat_keys_).first(events_.size()), repeat_key))
    return !is_series();
  return replay_.gains(0) && (events_.size() == 1 || is_series()) &&
         exact_key_of(operation, kind, device) != exact_key_of(operations_.back(), kind, device);
}

EventPtr Window::try_to_add(Command& command, const Arrival& arrival) {
  if (arrival.kind != 0 && can_run_now(command)) {
    const std::uint64_t repeat_key = repeat_key_of(command.operation, arrival.kind);
    const std::lock_guard lock(mutex_);
    if (state_ != State::open) return nullptr;
    if (may_follow(command.operation, arrival.kind, repeat_key) && may_line_up(command) &&
        std::ranges::all_of(command.dependencies,
                            [&](const EventPtr& other) { return may_all_wait_for(*other); })) {
      EventPtr event = add(std::move(command.operation), arrival.prediction, repeat_key);
      event->errors = whole_.errors;
      for (EventPtr& dependency : command.dependencies)
        if (dependency->stream()) whole_.dependencies.push_back(std::move(dependency));
      return event;
    }
  }
  Scheduler::release(*this);
  return nullptr;
}

EventPtr Window::add(Operation&& operation, const Predictor::Prediction& prediction,
                     std::uint64_t repeat_key) {
  if (auto* launch = std::get_if<Launch>(&operation)) {
    launch->executable->check_launch(launch->geometry);
    launch->image = &lasting_image(*launch->image);
  }
  auto event = std::make_shared<Event>(Event::State::deferred);
  event->device = event->runs_on = &device;
  event->backlog = 1;
  event->holder = this;
  operations_.reserve(most_commands);
  events_.reserve(most_commands);

  has_room_beside_ = (has_room_beside_ && !events_.empty()) || leaves_room(operation, device);
  contexts_[events_.size()] = prediction.context;
  repeat_keys_[events_.size()] = repeat_key;
  replay_.note(events_.size(), gains_from_replay(operation, device));
  operations_.push_back(std::move(operation));
  events_.push_back(event);
  const bool stays_open = prediction.is_followed && events_.size() < most_commands;
  state_.store(stays_open ? State::open : State::complete, std::memory_order_release);
  return event;
}

// Closing

void Window::close_because(Outcome of_last, bool comes_round) {
  const tsan::IgnoreAccesses ignored;
  std::unique_lock lock(mutex_);
  if (!is_closable()) return;
  const bool was_expecting = state_ == State::open;
  state_.store(State::closing, relaxed);
  lock.unlock();

  Plan* plan = events_.size() > 1 && !is_series() ? make_plan() : nullptr;
  replay_.judge(events_.size());
  if (was_expecting)
    predictor_.learn(contexts_[events_.size() - 1], comes_round ? replay_.outcome() : of_last);
  if (!plan || !build_then_issue(*plan)) issue(plan, comes_round);
}

/// Null if that fails, as it may for lack of memory.
Plan* Window::make_plan() noexcept try {
  return &planner_.plan_for(operations_);
} catch (const std::exception&) {
  return nullptr;
}

/// One context may stand for several commands. It counts as fused if any is.
void Window::learn_from(const Steps& steps) {
  const auto outcome_of = [&](std::size_t index) {
    const bool is_replayed = replay_.gains(index) && replay_.gains(index + 1);
    const Outcome of_fusion = steps.outcome_of(index);
    return is_replayed && of_fusion == Outcome::not_fused ? replay_.outcome() : of_fusion;
  };
  for (const bool is_joined : {false, true})
    for (std::size_t index = 0; index + 1 < events_.size(); ++index)
      if (const Outcome outcome = outcome_of(index); (outcome != Outcome::not_fused) == is_joined)
        predictor_.learn(contexts_[index], outcome);
}

/// If a kernel is due, the commands wait for it on another thread, as a first launch does. Returns
/// whether they do.
bool Window::build_then_issue(Plan& plan) {
  llvm::SmallVector<Stage*, 2> due;
  for (Stage& stage : plan.stages)
    if (stage.earn()) due.push_back(&stage);
  if (due.empty()) return false;
  const auto job = [this, &plan, due] {
    for (Stage* stage : due) stage->build(operations_, device);
    state_ = State::closing;
    issue(&plan);
  };
  replay_.end_batch();
  for (Operation& operation : operations_) scheduler().usm_users.add(operation, events_.front());
  state_ = State::compiling;
  if (os::is_called_by_loader() || !post_to_compiler_threads(job)) job();
  return true;
}

void Window::issue(Plan* plan, bool comes_round) {
  Steps steps(operations_, plan, device);
  std::optional<StreamGroup::Position> end;
  replay_.begin_window(operations_.size(), whole_.stream->device_stream(), whole_.errors);
  while (!steps.empty())
    run_and_report(whole_.errors.get(), [&] {
      steps.take_next(whole_.operation);
      end = issue_to_stream(whole_, nullptr, end);
    });
  replay_.end_window(operations_.size(), comes_round);
  learn_from(steps);

  issuing_thread_.store(std::this_thread::get_id(), relaxed);
  state_.store(State::issued, std::memory_order_release);
  scheduler().end_hold(whole_, end, events_);
  whole_.dependencies.clear();
  streams_.reset();
  operations_.clear();
  events_.clear();
  state_.store(State::empty, std::memory_order_release);
}

/// The command that came round did not open the window again.
void Window::end_batch_unless_open() {
  if (state_ != State::open) replay_.end_batch();
}

// For other threads

bool Window::expire_if_stale() {
  std::unique_lock lock(mutex_);
  const bool is_open = is_closable();
  const bool is_stale = std::exchange(openings_at_last_look_, openings_) == openings_;
  lock.unlock();
  if (is_open && is_stale) close_because(Outcome::expired);
  if (replay_.is_left_open()) end_batch_unless_open();
  return is_open || !is_stale;
}

void Window::wait_while(State state) const {
  for (const std::uint64_t opening = openings_; state_ == state && openings_ == opening;)
    std::this_thread::sleep_for(polling_interval);
}

/// The events get under way one by one, so the program may have seen a later one end already.
void Window::flush() {
  close();
  wait_while(State::closing);
  if (issuing_thread_ != std::this_thread::get_id()) wait_while(State::issued);
}

void Window::surrender_users_of(AddressRange bytes) {
  if (state_ == State::empty) return;
  const MemoryUse release{bytes, /*writes=*/true};
  const auto uses_them = [&](Operation& operation) {
    return std::ranges::any_of(footprint_of(operation, Precision::allocations),
                               [&](const MemoryUse& use) { return use.conflicts_with(release); });
  };
  std::unique_lock lock(mutex_);
  if (is_closable() && std::ranges::none_of(operations_, uses_them)) return;
  lock.unlock();
  close();
  wait_while(State::closing);
}

void Window::note_fork() {
  std::construct_at(&mutex_);
  std::construct_at(&replay_);
  if (state_ != State::empty) state_ = State::compiling;
}

void Window::await_closing(std::uint64_t deadline_ns) const {
  for (const std::uint64_t opening = openings_; state_ != State::empty && state_ != State::issued &&
                                                openings_ == opening && now_ns() < deadline_ns;)
    std::this_thread::sleep_for(polling_interval);
}

} // namespace cliffless::fusion
