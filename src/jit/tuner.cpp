#include "jit/tuner.hpp"

namespace cliffless {
namespace {

/// A compilation takes one thread from the launches, and seldom the only one.
std::int64_t cost_of_building(std::uint64_t nanoseconds) { return std::int64_t(nanoseconds / 2); }

} // namespace

Tuner::Tuner(Form first, TuningProgress progress, std::unique_ptr<Builder> builder)
    : builder_(std::move(builder)), best_(first.executable), progress_(progress),
      build_ns_(first.build_ns) {}

FormSelector::Choice Tuner::choose(std::uint64_t items) noexcept {
  if (is_over_) return {best_, false};
  const std::lock_guard lock(mutex_);
  if (timed_) return {best_, false};
  const bool is_in_round =
      phase_ == Phase::comparing && items == trial_.items &&
      (credit_ns_ >= 2 * trial_.delay_ns || !trial_.comparison.is_between_rounds());
  timed_ = {items, is_in_round};
  const bool is_challenge = is_in_round && trial_.comparison.wants_challenger();
  return {is_challenge ? trial_.challenger.executable : best_.load(), true};
}

void Tuner::report(std::uint64_t nanoseconds) noexcept {
  Lock lock(mutex_);
  const auto [items, is_in_round] = *timed_;
  timed_.reset();
  short_launches_ = nanoseconds < shortest_ns ? short_launches_ + 1 : 0;
  if (short_launches_ == most_short_launches) is_over_ = true;

  if (is_in_round && trial_.comparison.wants_challenger()) {
    trial_.delay_ns = std::int64_t(nanoseconds - std::min(nanoseconds, latest_ns_));
    credit_ns_ -= trial_.delay_ns;
  } else {
    latest_ns_ = nanoseconds;
    credit_ns_ += std::int64_t(nanoseconds) / overhead_divisor;
  }

  if (is_in_round) {
    const Comparison::Verdict verdict = trial_.comparison.add(nanoseconds);
    trial_.has_won = verdict == Comparison::Verdict::challenger;
    if (trial_.has_won) best_ = trial_.challenger.executable;
    if (verdict != Comparison::Verdict::open) post(lock, &Tuner::conclude);
  } else if (phase_ == Phase::earning && nanoseconds >= shortest_ns) {
    const std::optional<Alternative> alternative = affordable_alternative();
    if (!alternative) return;
    trial_ = {.alternative = *alternative, .items = items};
    post(lock, &Tuner::build_challenger);
  }
}

/// One round has two launches of the challenger.
std::optional<Alternative> Tuner::affordable_alternative() const {
  for (const auto& [alternative, description, likely_slowdown] : all_alternatives) {
    const auto likely_delay = std::int64_t(2 * latest_ns_ * (likely_slowdown - 1));
    if (progress_.untried.contains(alternative) &&
        credit_ns_ >= cost_of_building(build_ns_) + likely_delay)
      return alternative;
  }
  return std::nullopt;
}

void Tuner::post(Lock& lock, void (Tuner::*job)()) {
  phase_ = Phase::in_job;
  lock.unlock();
  if (!builder_->post([this, job] { (this->*job)(); })) is_over_ = true;
}

// Only a job changes `trial_` and `progress_` in its phase, so it may read them without the lock.

void Tuner::build_challenger() {
  Alternatives alternatives = progress_.taken;
  alternatives.insert(trial_.alternative);
  const Form challenger = builder_->build(alternatives);
  Lock lock(mutex_);
  credit_ns_ -= cost_of_building(challenger.build_ns);
  trial_.challenger = challenger;
  if (challenger.executable) {
    phase_ = Phase::comparing;
    return;
  }
  lock.unlock();
  conclude();
}

void Tuner::conclude() {
  const auto& [alternative, items, challenger, delay_ns, comparison, has_won] = trial_;
  TuningProgress progress = progress_;
  progress.untried.erase(alternative);
  if (has_won) {
    progress.taken.insert(alternative);
    progress.untried.intersect(challenger.executable->plan.alternatives);
  }
  builder_->conclude({alternative,
                      challenger.executable ? std::optional(comparison.ratio()) : std::nullopt,
                      has_won, progress});
  if (progress.untried.empty()) {
    is_over_ = true;
    return;
  }
  const std::lock_guard lock(mutex_);
  progress_ = progress;
  if (has_won) build_ns_ = challenger.build_ns;
  phase_ = Phase::earning;
}

} // namespace cliffless
