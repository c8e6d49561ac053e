// What the kinds of device have in common.
#pragma once

#include "compiler/interface/launch_plan.hpp"
#include "os/mappings.hpp"
#include "support/arithmetic.hpp"
#include "support/clock.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

namespace cliffless {

inline constexpr std::size_t min_alignment = 128;

/// How far into its block a new allocation should start: some whole pages, or none for a small one.
/// A GPU's large blocks lie at multiples of 2 MiB, so without this `slab - first` would often be
/// exactly the start of another allocation, and be taken for that.
inline std::size_t next_stagger_for(std::size_t bytes, std::size_t alignment) {
  static constinit std::atomic<std::size_t> count = 0;
  const std::size_t page = os::page_bytes(), offsets = 512 * kibibyte / page - 1;
  if (bytes < 2 * mebibyte || alignment > page) return 0;
  return count.fetch_add(1, std::memory_order_relaxed) % offsets * page;
}

inline std::uint64_t items_of(const Geometry& geometry) {
  const auto& [x, y, z] = geometry.global;
  return saturating_product({x, y, z});
}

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
