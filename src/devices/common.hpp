// What the back ends share among themselves.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "support/arithmetic.hpp"
#include "support/clock.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace cliffless {

inline constexpr std::size_t min_alignment = 128;

/// Roughly how many scalar instructions a launch takes.
inline std::uint64_t work_of(const LaunchPlan& plan, const Geometry& geometry) {
  const auto& [x, y, z] = geometry.global;
  return saturating_product({x, y, z, plan.item_cost});
}

inline std::uint64_t tile_count(const LaunchArguments& arguments) {
  return arguments.tiles[0] * arguments.tiles[1] * arguments.tiles[2];
}

/// Covers `to` with copies of a pattern, the last of which may be cut short.
inline void repeat_pattern(std::span<std::byte> to, std::span<const std::byte> pattern) {
  std::size_t filled = std::min(to.size(), pattern.size());
  std::copy_n(pattern.data(), filled, to.data());
  // The source doubles only while it fits in the cache.
  for (std::size_t source = filled; filled < to.size();) {
    const std::size_t step = std::min(source, to.size() - filled);
    std::memcpy(to.data() + filled, to.data(), step);
    filled += step;
    if (filled <= 64 * kibibyte) source = filled;
  }
}

/// Halves a pattern while its halves are equal: the eight zeros of a double become one.
inline std::span<const std::byte> shortened(std::span<const std::byte> pattern) {
  while (!pattern.empty() && pattern.size() % 2 == 0) {
    const auto half = pattern.first(pattern.size() / 2);
    if (std::memcmp(half.data(), half.data() + half.size(), half.size()) != 0) break;
    pattern = half;
  }
  return pattern;
}

} // namespace cliffless
