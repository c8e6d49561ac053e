#include "runtime/fusion/predictor.hpp"

#include "runtime/fusion/candidates.hpp"

namespace cliffless::fusion {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

constexpr std::uint8_t most_doublings = 10;
constexpr std::uint8_t first_credit = 4, full_credit = 8;

std::uint32_t tag_of(Predictor::Context context) { return std::uint64_t(context) >> 23; }
std::size_t place_of(Predictor::Context context) { return std::uint64_t(context) >> 55; }

} // namespace

Predictor::Entry Predictor::entry_of(Context context) const {
  const Entry entry = entries_[place_of(context)].load(relaxed);
  return entry.tag == tag_of(context) ? entry : Entry{tag_of(context)};
}

void Predictor::store(Context context, Entry entry) {
  entries_[place_of(context)].store(entry, relaxed);
}

Predictor::Prediction Predictor::note(std::uint64_t kind, Key key) {
  const std::uint64_t previous = latest_kind_.load(relaxed);
  latest_kind_.store(kind, relaxed);
  if (kind == 0) return {};
  if (previous != 0) note_successor(key);

  const Context context{mix(mix(0, previous), kind)};
  latest_context_.store(context, relaxed);
  Entry entry = entry_of(context);
  const bool is_on_trial = entry.credit == 0 && entry.countdown == 0;
  trial_start_ns_.store(is_on_trial ? now_ns() : 0, relaxed);
  if (is_on_trial) {
    trial_key_.store(key(), relaxed);
    entry.countdown = 1 << entry.trials;
    entry.trials += entry.trials < most_doublings;
    store(context, entry);
  }
  return {context, entry.credit > 0 || is_eager_};
}

void Predictor::note_successor(Key key) {
  const Context context = latest_context_.load(relaxed);
  Entry entry = entry_of(context);
  if (entry.credit > 0 || entry.countdown == 0) return;
  const std::uint64_t start = trial_start_ns_.load(relaxed);
  if (start != 0 && now_ns() - start < longest_gap_ns_ && key() != trial_key_.load(relaxed))
    entry.credit = first_credit;
  --entry.countdown;
  store(context, entry);
}

void Predictor::learn(Context context, Outcome outcome) {
  Entry entry = entry_of(context);
  if (entry.credit == 0) return;
  const auto charge = [&](std::uint8_t cost) { entry.credit -= std::min(cost, entry.credit); };
  switch (outcome) {
  case Outcome::fused: entry.credit = full_credit; break;
  case Outcome::not_worthwhile: charge(1); break;
  case Outcome::undecided: break;
  case Outcome::not_fused: charge(first_credit); break;
  case Outcome::expired: charge(full_credit); break;
  }
  store(context, entry);
}

} // namespace cliffless::fusion
