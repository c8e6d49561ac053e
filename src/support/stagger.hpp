#pragma once

#include "support/arithmetic.hpp"

#include <atomic>

namespace cliffless {

/// How far into its block a new allocation should start: some whole pages, or none for a small one.
/// A GPU's large blocks lie at multiples of 2 MiB, so without this `slab - first` would often be
/// exactly the start of another allocation, and be taken for that.
inline std::size_t next_stagger_for(std::size_t bytes, std::size_t alignment) {
  constexpr std::size_t page = 4 * kibibyte, offsets = 127;
  static constinit std::atomic<std::size_t> count = 0;
  if (bytes < 2 * mebibyte || alignment > page) return 0;
  return count.fetch_add(1, std::memory_order_relaxed) % offsets * page;
}

} // namespace cliffless
