// The formulas that are, in one launch, sums a + k1 * id1 + k2 * id2 + ... That form is exact, but
// for a stated spread, as a formula is given up if any step could wrap around.
#pragma once

#include "jit/formulas.hpp"

namespace cliffless {

using Wide = __int128;

/// An id that has only one value has the factor 0. So all parts fit in 64 bits if all values do.
struct Affine {
  /// Where the three axes of each kind of id start. A launch of one dimension may also divide its
  /// id by the length of a row, into a row and a column. Parts that make up a global id are written
  /// as that.
  enum Id : std::uint8_t { global = 0, local = 3, group = 6, column = 9, row = 10, id_count = 11 };

  bool has_ids() const { return factors != decltype(factors){}; }
  bool is_constant() const { return !has_ids() && spread == 0; }

  Wide constant = 0;
  Wide spread = 0; ///< The value may be greater by up to this, as with the counter of a loop.
  std::array<Wide, id_count> factors{};
  /// The global ids that can pass the branches on the way to the value.
  std::array<Interval, 3> domain{};
};

class AffineValues {
public:
  /// With the formulas' `bounds`, every formula has a value, if need be one that is all spread.
  /// Without, there is no spread, no row and no column, and each domain is the whole range.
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
  std::optional<Affine> divided(const Formula& formula);
  std::optional<Affine> without_wrapping(const Formula& formula) const;
  std::optional<Affine> combined(const Formula& formula, const Affine& a, const Affine& b) const;

  const LaunchValues& launch_;
  std::array<std::uint64_t, Affine::id_count> extents_{};
  std::vector<std::optional<Affine>> values_;
};

} // namespace cliffless
