#pragma once

#include "compiler/interface/alternatives.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace cliffless {

/// What is known of an integer, read as unsigned. The default is nothing.
struct IntegerFact {
  std::optional<std::uint64_t> value;
  std::uint8_t bits = 64;     ///< It is below 2^bits.
  std::uint8_t zero_bits = 0; ///< It is a multiple of 2^zero_bits.

  bool operator==(const IntegerFact&) const = default;
};

/// What is known of a pointer. The default is nothing.
struct PointerFact {
  std::uint8_t zero_bits = 0;  ///< It is a multiple of 2^zero_bits.
  std::uint8_t size_bits = 64; ///< Every access through it is less than 2^size_bits bytes away.
  /// Pointers of different groups lead to different allocations. One without a group may lead
  /// anywhere.
  std::optional<std::uint16_t> group;

  bool operator==(const PointerFact&) const = default;
};

/// What holds for every launch of one variant of a kernel.
struct Facts {
  /// One for each integer and each pointer of Signature::fields, in their order.
  std::vector<IntegerFact> integers;
  std::vector<PointerFact> pointers;
  /// As in Geometry. `local` is exactly zero for a kernel without an nd_range.
  std::array<IntegerFact, 3> global, local;
  /// The launch has about this many work-items, or more. It guides choices and proves nothing.
  std::uint64_t volume = 0;
  static constexpr std::uint64_t largest_volume = 1 << 24;
  /// The kernel has run for long enough that tiling will repay its compilation.
  bool is_hot = false;
  /// Where to depart from the cost model.
  Alternatives alternatives{};
  /// The closure's size. The same for all variants.
  std::uint32_t closure_size = 0;

  bool operator==(const Facts&) const = default;
};

} // namespace cliffless
