// The formulas that are, in one launch, sums a + k1 * id1 + k2 * id2 + ... That form is exact, as a
// formula is given up if any step is not affine or could wrap around.
#pragma once

#include "jit/formulas.hpp"

namespace cliffless {

using Wide = __int128;

/// An id that has only one value has the factor 0. So all parts fit in 64 bits if all values do.
struct Affine {
  /// Where the three axes of each kind of id start. Local and group ids that make up a global one
  /// are written as that.
  enum Id : std::uint8_t { global = 0, local = 3, group = 6, id_count = 9 };

  bool is_constant() const { return factors == decltype(factors){}; }

  Wide constant = 0;
  std::array<Wide, id_count> factors{};
  /// The global ids that can pass the branches on the way to the value.
  std::array<Interval, 3> domain{};
};

class AffineValues {
public:
  /// With the formulas' `bounds`, it also follows values under branches, and all that work-items
  /// share. Without, each domain is the whole range.
  AffineValues(std::span<const Formula> formulas, const LaunchValues& launch,
               std::span<const Interval> bounds = {});

  const std::optional<Affine>& operator[](Formula::Index formula) const { return values_[formula]; }

  /// How many values an id takes.
  std::uint64_t extent(unsigned id) const { return extents_[id]; }
  /// The least and the greatest value. Nothing if a part needs more than 64 bits.
  std::optional<std::pair<Wide, Wide>> bounds_of(const Affine& value) const;

private:
  bool is_within(const Affine& value, Wide least, Wide greatest) const;
  Affine of_number(Wide number) const;
  Affine of_id(unsigned id) const;
  Affine sum(Affine a, const Affine& b) const;
  std::optional<Affine> without_wrapping(const Formula& formula) const;
  std::optional<Affine> combined(const Formula& formula, const Affine& a, const Affine& b) const;

  const LaunchValues& launch_;
  std::array<std::uint64_t, Affine::id_count> extents_{};
  std::vector<std::optional<Affine>> values_;
};

} // namespace cliffless
