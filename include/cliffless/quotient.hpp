#pragma once

namespace cliffless {

/// The second result of `remquo`: the low seven bits of x / y, rounded to the nearest, with its
/// sign. C promises only three. It takes `remainder(x, y)`, and `fmod(|x|, 128 * |y|)`.
template <typename T> int quotient_bits(T x, T y, T remainder, T low_part) {
  const bool x_is_negative = __builtin_signbit(x), y_is_negative = __builtin_signbit(y);
  const T divisor = y_is_negative ? -y : y;
  const T steps = low_part / divisor - (x_is_negative ? -remainder : remainder) / divisor;
  const int bits = __builtin_isnan(steps) ? 0 : static_cast<int>(steps + T(0.5)) % 128;
  return x_is_negative == y_is_negative ? bits : -bits;
}

} // namespace cliffless
