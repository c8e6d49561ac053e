// The choices that the cost model is unsure of, and that timing a program's launches can settle.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cliffless {

/// One departure from the cost model's choice. The likeliest to gain come first.
enum class Alternative : std::uint8_t {
  cached_stores,
  more_lanes,
  fewer_lanes,
  uninterleaved,
  unsplit,
  scalar,
  original_axes,
  ungathered_atomics,
  untiled,
};

struct AlternativeTraits {
  Alternative alternative;
  std::string_view description; ///< It follows "with".
  /// How many times as long a launch may well take, if the cost model was right.
  unsigned likely_slowdown;
};

inline constexpr auto all_alternatives = std::to_array<AlternativeTraits>({
    {Alternative::cached_stores, "stores that go through the cache", 2},
    {Alternative::more_lanes, "more lanes", 2},
    {Alternative::fewer_lanes, "fewer lanes", 2},
    {Alternative::uninterleaved, "loops that are not interleaved", 3},
    {Alternative::unsplit, "one body for the interior and the borders", 3},
    {Alternative::scalar, "work-items that run one by one", 4},
    {Alternative::original_axes, "the range walked as it was written", 4},
    {Alternative::ungathered_atomics, "atomic updates that are made at once", 16},
    {Alternative::untiled, "no tiling", 8},
});

constexpr const AlternativeTraits& traits_of(Alternative alternative) {
  return all_alternatives[static_cast<std::size_t>(alternative)];
}

/// A set. Plain bytes.
class Alternatives {
public:
  bool empty() const { return bits_ == 0; }
  bool contains(Alternative alternative) const { return (bits_ & bit(alternative)) != 0; }
  void insert(Alternative alternative) { bits_ |= bit(alternative); }
  void erase(Alternative alternative) { bits_ &= ~bit(alternative); }
  void intersect(Alternatives other) { bits_ &= other.bits_; }

  bool operator==(const Alternatives&) const = default;

private:
  static unsigned bit(Alternative alternative) { return 1U << static_cast<unsigned>(alternative); }

  std::uint16_t bits_ = 0;
};

} // namespace cliffless
