// Predicts whether a command will be followed at once by one that it can be fused or replayed
// with.
//
// Only then is it held back, so a lone kernel starts as soon as ever. A command is known by its
// kind and by that of the one before. Now and then one is timed: if the next comes within
// microseconds, with no wait in between, and is no repeat, it is held from then on. That ends when
// holding it fails, and each time the next trial comes twice as late.
#pragma once

#include "support/clock.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <array>
#include <atomic>

namespace cliffless::fusion {

/// Any thread may call any member at any time. A race costs only a prediction.
class Predictor {
public:
  /// Stands for a command's kind and that of the one before.
  enum class Context : std::uint64_t { none };

  /// Gives a command's exact_key_of(), which few predictions need.
  using Key = llvm::function_ref<std::uint64_t()>;

  struct Prediction {
    Context context = Context::none;
    bool is_followed = false;
  };

  enum class Outcome : std::uint8_t {
    fused,          ///< Or replayed.
    not_worthwhile, ///< It was fused, but to find out how took longer than that saved.
    undecided,      ///< It was fused by an earlier plan, which has yet to pay for itself.
    not_fused,
    expired, ///< Nothing came for too long.
  };

  explicit Predictor(std::uint64_t longest_gap_ns = 50'000) : longest_gap_ns_(longest_gap_ns) {}

  /// Must be called for each command of a queue. `kind` is as kind_of() gives it.
  Prediction note(std::uint64_t kind, Key key);
  /// Must follow once the command has been issued, which may itself take long.
  void end_submission() {
    if (trial_start_ns_.load(std::memory_order_relaxed) != 0)
      trial_start_ns_.store(now_ns(), std::memory_order_relaxed);
  }
  void note_wait() { latest_kind_.store(0, std::memory_order_relaxed); }
  /// Says what became of a command that was held for its successor.
  void learn(Context context, Outcome outcome);

private:
  struct alignas(8) Entry {
    std::uint32_t tag = 0;
    std::uint16_t countdown = 0; ///< How often it must be followed before its next trial.
    std::uint8_t trials = 0;
    std::uint8_t credit = 0; ///< It is held while it has any.
  };

  Entry entry_of(Context context) const;
  void store(Context context, Entry entry);
  void note_successor(Key key);

  const std::uint64_t longest_gap_ns_;
  const bool is_eager_ = settings().passes == PassPolicy::eager;
  std::array<std::atomic<Entry>, 512> entries_{};
  std::atomic<std::uint64_t> latest_kind_ = 0;
  std::atomic<Context> latest_context_{};
  /// When the latest command came, and its key. The time is zero unless it is on trial.
  std::atomic<std::uint64_t> trial_start_ns_ = 0, trial_key_ = 0;
};

} // namespace cliffless::fusion
