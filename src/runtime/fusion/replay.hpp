// A window's part in the replay of launches: whether that pays, and the batch that they go in.
#pragma once

#include "devices/device.hpp"
#include "os/lock_order.hpp"
#include "runtime/errors.hpp"
#include "runtime/fusion/predictor.hpp"

#include <bitset>

namespace cliffless::fusion {

/// Whoever has the window's commands may call it. Any thread may call the last two.
class Replay {
public:
  static constexpr std::size_t most_commands = 32;

  /// For each command as it is held.
  void note(std::size_t index, bool gains);
  bool gains(std::size_t index) const { return gains_[index]; }

  /// Once the window has closed and has its plan.
  void judge(std::size_t commands);
  Predictor::Outcome outcome() const { return outcome_; }

  // These two go around the window's steps.
  void begin_window(std::size_t commands, Stream& stream, const std::shared_ptr<ErrorSink>& errors);
  /// Leaves the batch open if the same commands come round again, and it has room for them.
  void end_window(std::size_t commands, bool comes_round);

  bool is_left_open() const { return is_left_open_.load(std::memory_order_relaxed); }
  /// Ends the batch that was left open, if there is one.
  void end_batch() { take_open_batch().end(); }

private:
  struct Batch {
    void end();

    Stream* stream = nullptr; ///< Null for none.
    std::shared_ptr<ErrorSink> errors{};
    std::size_t commands = 0;
  };

  Batch take_open_batch();

  std::bitset<most_commands> gains_;
  std::uint64_t opened_ns_ = 0; ///< Zero unless a command gains.
  Predictor::Outcome outcome_ = Predictor::Outcome::not_fused;
  Batch current_;

  std::atomic<bool> is_left_open_ = false;
  os::LeafMutex mutex_;
  Batch left_open_;
};

} // namespace cliffless::fusion
