#include "jit/comparison.hpp"

#include <algorithm>
#include <bit>

namespace cliffless {
namespace {

/// If each round were a toss of a coin, 2% of challengers would get so far. That takes at most 12.
constexpr unsigned wins_needed = 10, losses_allowed = 2;
/// The challenger wins a round by being this much faster.
constexpr double margin = 1.03;
/// A round counts twice if each launch of one form is so much faster than each of the other.
constexpr double clear_margin = 1.25;
/// So slow a challenger costs too much for a second round.
constexpr double hopeless = 3;

} // namespace

bool Comparison::wants_challenger() const { return std::popcount(launches_ / 2) % 2 != 0; }

Comparison::Verdict Comparison::add(std::uint64_t nanoseconds) {
  round_[wants_challenger()][launches_ % 2] = double(std::max<std::uint64_t>(nanoseconds, 1));
  ++launches_;
  return is_between_rounds() ? end_round() : Verdict::open;
}

Comparison::Verdict Comparison::end_round() {
  const auto& [incumbent, challenger] = round_;
  best_ = {std::min(best_[0], incumbent[1]), std::min(best_[1], challenger[1])};
  const double least_gain = std::ranges::min(incumbent) / std::ranges::max(challenger),
               least_loss = std::ranges::min(challenger) / std::ranges::max(incumbent);
  if (challenger[1] * margin < incumbent[1])
    wins_ += least_gain > clear_margin ? 2 : 1;
  else
    losses_ += least_loss > clear_margin ? 2 : 1;

  if (losses_ > losses_allowed || least_loss > hopeless) return Verdict::incumbent;
  if (wins_ < wins_needed) return Verdict::open;
  // It may have had the luck of the launches with less work.
  return ratio() < 1 ? Verdict::challenger : Verdict::incumbent;
}

} // namespace cliffless
