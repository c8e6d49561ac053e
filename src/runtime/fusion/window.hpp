// The commands that a queue holds back for a moment, to see whether they can be fused.
//
// The window closes, and they are issued, as soon as one comes that is not expected to have a
// successor, or that cannot join, or when anything waits for one of them or depends on it. If none
// of that happens, it expires: see windows.hpp.
//
// Where the device replays launches, the commands also go to the stream as one batch. For that
// alone a window may hold a *series*: launches of one kernel on the same arrays, each of which
// differs from the one before. And if a window closes because its commands come round again, it
// leaves its batch open for the next.
//
// To the rest of the runtime they are one imminent command. It waits for all their dependencies,
// runs them in order, and has an event for each, which all end together. So a queue needs to know
// only of the first.
#pragma once

#include "runtime/fusion/explainer.hpp"
#include "runtime/fusion/replay.hpp"
#include "runtime/fusion/steps.hpp"
#include "runtime/scheduler/command.hpp"

namespace cliffless::fusion {

/// It lives as long as the process, and a later queue of its device reuses it. Thread-safe.
class Window : public CommandHolder {
public:
  static constexpr std::size_t most_commands = Replay::most_commands;

  /// What is known of a command on its way in.
  struct Arrival {
    std::uint64_t kind = 0; ///< As kind_of().
    Predictor::Prediction prediction{};
  };

  explicit Window(Device& device) : device(device), planner_(device) {}

  // Each submission calls these in turn.

  /// Closes the window if its commands come round again. It may be left out. No lock may be held.
  void begin_submission(Operation& operation) {
    if (state_.load(std::memory_order_relaxed) == State::open) close_if_first_is(operation);
  }
  Arrival note(Command& command);
  /// Takes the command into an open window, or else returns null and closes that.
  EventPtr join(Command& command, const Arrival& arrival) {
    return state_.load(std::memory_order_relaxed) == State::open ? try_to_add(command, arrival)
                                                                 : nullptr;
  }
  /// Unless it has joined. The command has its queue's order by now.
  EventPtr open_or_submit(Command&& command, const Arrival& arrival,
                          const std::shared_ptr<ErrorSink>& errors);
  /// No lock may be held.
  void end_submission() {
    if (state_.load(std::memory_order_relaxed) == State::complete) close();
    if (replay_.is_left_open()) end_batch_unless_open();
    predictor_.end_submission();
  }

  void close() final { close_because(Predictor::Outcome::not_fused); }
  void flush() final;
  void note_wait() final { predictor_.note_wait(); }

  /// Closes it if it has stayed open since the last call. Returns whether it was used meanwhile.
  bool expire_if_stale();
  /// Returns once no command of its own may use these bytes unknown to the scheduler.
  void surrender_users_of(AddressRange bytes);
  /// Waits, up to a time, for the present commands to be issued. It takes no lock.
  void await_closing(std::uint64_t deadline_ns) const;
  /// For a forked child, in which no thread will issue what the parent's others were holding.
  void note_fork();

  Device& device;

private:
  enum class State : std::uint32_t {
    empty,
    open,
    complete,  ///< It takes no more commands.
    closing,   ///< One thread is issuing them, and has all that the mutex guards.
    compiling, ///< Likewise, once that thread has built a kernel.
    issued,    ///< That thread is starting their dependents, which may run the program's code.
  };

  bool is_closable() const { return state_ == State::open || state_ == State::complete; }
  bool can_run_now(Command& command) const;
  bool may_all_wait_for(const Event& dependency) const;
  bool may_line_up(const Command& command) const;
  bool is_series() const { return events_.size() > 1 && repeat_keys_[0] == repeat_keys_[1]; }
  bool may_follow(Operation& operation, std::uint64_t kind, std::uint64_t repeat_key);
  EventPtr try_to_add(Command& command, const Arrival& arrival);
  EventPtr add(Operation&& operation, const Predictor::Prediction& prediction,
               std::uint64_t repeat_key);

  void close_if_first_is(Operation& operation);
  void close_because(Predictor::Outcome of_last, bool comes_round = false);
  Plan* make_plan() noexcept;
  void learn_from(const Steps& steps);
  bool build_then_issue(Plan& plan);
  void issue(Plan* plan, bool comes_round = false);
  void end_batch_unless_open();
  void wait_while(State state) const;

  Predictor predictor_;
  Explainer explainer_;
  std::atomic<State> state_ = State::empty;
  std::atomic<std::thread::id> issuing_thread_; ///< The latest to make it `issued`.
  std::atomic<std::uint64_t> openings_ = 0;
  std::uint64_t openings_at_last_look_ = 0; ///< Only expire_if_stale() uses it.

  os::Mutex<os::Rank::fusion_window> mutex_; ///< Guards what follows.
  Command whole_;                            ///< All that they share. It has no operation yet.
  std::shared_ptr<StreamGroup> streams_;     ///< Its group, as it may outlive its queue.
  bool has_room_beside_ = false;             ///< One is a launch that others should run beside.
  // One of each for a command.
  std::vector<Operation> operations_;
  std::vector<EventPtr> events_;
  std::array<Predictor::Context, most_commands> contexts_{};
  std::array<std::uint64_t, most_commands> repeat_keys_{};
  Planner planner_;
  Replay replay_;
};

} // namespace cliffless::fusion
