// Decides from the durations of launches whether one form of a kernel beats another.
//
// The machine's speed drifts, other processes interrupt, and a kernel's work may follow a pattern.
// So the forms take turns in rounds of four launches, and only neighbours are compared: a
// sequential sign test. Each form runs twice in a row, as its first launch meets caches that the
// other has left. The order within the rounds follows the Thue-Morse sequence, which keeps in step
// with no period. In doubt the incumbent stays.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

namespace cliffless {

class Comparison {
public:
  enum class Verdict : std::uint8_t { open, incumbent, challenger };

  bool is_between_rounds() const { return launches_ % 4 == 0; }
  /// Which form the next launch must take. The first two take the incumbent.
  bool wants_challenger() const;
  /// Takes the duration of that launch.
  Verdict add(std::uint64_t nanoseconds);
  /// The challenger's best time over the incumbent's, once a round has ended.
  double ratio() const { return best_[1] / best_[0]; }

private:
  Verdict end_round();

  unsigned launches_ = 0, wins_ = 0, losses_ = 0;
  /// The incumbent's come first.
  std::array<std::array<double, 2>, 2> round_{};
  std::array<double, 2> best_{HUGE_VAL, HUGE_VAL};
};

} // namespace cliffless
