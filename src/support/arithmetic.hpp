#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>

namespace cliffless {

inline constexpr std::uint64_t kibibyte = 1024, mebibyte = 1024 * kibibyte;

constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t divisor) {
  return value / divisor + (value % divisor != 0);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t multiple) {
  return value - value % multiple;
}

constexpr std::uint64_t saturating_product(std::initializer_list<std::uint64_t> factors) {
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors)
    if (__builtin_mul_overflow(product, factor, &product))
      product = std::numeric_limits<std::uint64_t>::max();
  return product;
}

} // namespace cliffless
