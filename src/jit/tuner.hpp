// Settles the choices that the cost model is unsure of, by timing the program's own launches.
//
// It tries one alternative at a time against the best form so far, and keeps the faster. Each
// launch earns a small share of its duration, which pays for the compilations and for the launches
// that a slower form delays. Nothing is tried before it is paid for, so a short program tries
// nothing.
//
// It reads no clock: the stream tells it the durations.
#pragma once

#include "devices/device.hpp"
#include "jit/comparison.hpp"
#include "os/lock_order.hpp"

#include <atomic>

namespace cliffless {

/// How far the search among a variant's forms has got. Plain bytes.
struct TuningProgress {
  Alternatives taken, untried;
};

class Tuner final : public FormSelector {
public:
  /// Tuning may take one part in so many of a variant's time.
  static constexpr std::int64_t overhead_divisor = 32;
  /// Shorter launches are mostly overhead and noise. So many in a row end the search.
  static constexpr std::uint64_t shortest_ns = 20'000, most_short_launches = 256;

  struct Form {
    const Executable* executable = nullptr; ///< Null if there is none that could be tried.
    std::uint64_t build_ns = 0;
  };

  struct Outcome {
    Alternative alternative;
    std::optional<double> ratio; ///< As Comparison::ratio(), if it ran.
    bool is_taken;
    TuningProgress progress;
  };

  /// Only post() is called by a stream. The others run in its jobs, one at a time.
  class Builder {
  public:
    virtual ~Builder() = default;
    /// Runs a job on another thread, or returns false.
    virtual bool post(std::function<void()> job) noexcept = 0;
    virtual Form build(Alternatives alternatives) noexcept = 0;
    virtual void conclude(const Outcome& outcome) noexcept = 0;
  };

  Tuner(Form first, TuningProgress progress, std::unique_ptr<Builder> builder);

  Choice choose(std::uint64_t items) noexcept override;
  const Executable& best() const noexcept override { return *best_; }
  void report(std::uint64_t nanoseconds) noexcept override;

private:
  enum class Phase : std::uint8_t { earning, in_job, comparing };
  using Lock = std::unique_lock<os::LeafMutex>;

  std::optional<Alternative> affordable_alternative() const;
  void post(Lock& lock, void (Tuner::*job)());
  void build_challenger();
  void conclude();

  const std::unique_ptr<Builder> builder_;
  std::atomic<const Executable*> best_;
  std::atomic<bool> is_over_ = false;

  os::LeafMutex mutex_; ///< Guards what follows.
  Phase phase_ = Phase::earning;
  TuningProgress progress_;
  std::uint64_t build_ns_; ///< Of the best form.
  std::int64_t credit_ns_ = 0;
  std::uint64_t latest_ns_ = 0; ///< Of the best form.
  std::uint64_t short_launches_ = 0;

  /// The one launch that is being timed.
  struct Timed {
    std::uint64_t items;
    bool is_in_round;
  };
  std::optional<Timed> timed_;

  struct Trial {
    Alternative alternative{};
    std::uint64_t items = 0; ///< Only launches of this size are compared.
    Form challenger{};
    std::int64_t delay_ns = 0; ///< What its latest launch has cost.
    Comparison comparison{};
    bool has_won = false;
  } trial_;
};

} // namespace cliffless
