// The formats of float and double, for the code that is compiled to bitcode.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace cliffless {

template <typename T> using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <typename T> constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <typename T> constexpr Bits<T> fraction_mask = (Bits<T>{1} << fraction_bits<T>)-1;
template <typename T> constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
template <typename T> constexpr T infinity = std::numeric_limits<T>::infinity();
template <typename T> constexpr T smallest_normal = std::numeric_limits<T>::min();

template <typename T> constexpr Bits<T> to_bits(T x) { return __builtin_bit_cast(Bits<T>, x); }
template <typename T> constexpr T from_bits(Bits<T> bits) { return __builtin_bit_cast(T, bits); }

/// 2^n, which must be normal.
template <typename T> constexpr T power_of_two(int n) {
  return from_bits<T>(static_cast<Bits<T>>(n + bias<T>) << fraction_bits<T>);
}

template <typename T> T magnitude(T x) { return __builtin_elementwise_abs(x); }
template <typename T> T with_sign_of(T x, T y) { return __builtin_elementwise_copysign(x, y); }

/// Keeps a NaN, and is one instruction on x86.
template <typename T> T at_most(T x, T limit) { return limit < x ? limit : x; }
template <typename T> T at_least(T x, T limit) { return limit > x ? limit : x; }

} // namespace cliffless
