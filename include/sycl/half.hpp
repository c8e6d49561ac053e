#pragma once

#include <cliffless/intrinsics.hpp>
#include <sycl/bit_cast.hpp>
#include <sycl/detail/elementwise.hpp>

#include <functional>
#include <iosfwd>
#include <limits>

CLIFFLESS_BEGIN_SYCL

/// Computes in `float` and then rounds, which gives the correctly rounded result. Comparisons, and
/// arithmetic with a wider floating-point type, are the built-in ones on its conversion.
class half {
  template <typename T>
  using IfNoWider = std::enable_if_t<std::is_integral_v<T> || std::is_same_v<T, half>, half>;
  template <typename T> using IfInteger = std::enable_if_t<std::is_integral_v<T>, half>;
  template <typename Half> using IfHalf = std::enable_if_t<std::is_same_v<Half, half>, int>;

public:
  half() = default;
  constexpr half(float value) noexcept : value_(narrow(value)) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  constexpr half(T value) noexcept : half(to_float(value)) {}
  template <typename T, std::enable_if_t<std::is_same_v<T, ext::oneapi::bfloat16>, int> = 0>
  constexpr half(const T& value) noexcept : half(static_cast<float>(value)) {}

  constexpr operator float() const noexcept { return static_cast<float>(value_); }

  // Members and exact templates, so that no other number is converted to half to use them.
#define CLIFFLESS_HALF_ARITHMETIC(op)                                                              \
  template <typename T> constexpr IfNoWider<T> operator op(T rhs) const noexcept {                 \
    return static_cast<float>(*this) op static_cast<float>(rhs);                                   \
  }                                                                                                \
  template <typename T, typename Half, IfHalf<Half> = 0>                                           \
  friend constexpr IfInteger<T> operator op(T lhs, Half rhs) noexcept {                            \
    return static_cast<float>(lhs) op static_cast<float>(rhs);                                     \
  }                                                                                                \
  template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, float>>>              \
  constexpr half& operator op## = (const T& rhs) noexcept {                                        \
    return *this = static_cast<half>(*this op rhs);                                                \
  }

  CLIFFLESS_HALF_ARITHMETIC(+)
  CLIFFLESS_HALF_ARITHMETIC(-)
  CLIFFLESS_HALF_ARITHMETIC(*)
  CLIFFLESS_HALF_ARITHMETIC(/)
#undef CLIFFLESS_HALF_ARITHMETIC

  constexpr half operator+() const noexcept { return *this; }
  constexpr half operator-() const noexcept { return -static_cast<float>(*this); }
  constexpr half& operator++() noexcept { return *this = static_cast<float>(*this) + 1; }
  constexpr half& operator--() noexcept { return *this = static_cast<float>(*this) - 1; }
  constexpr half operator++(int) noexcept {
    const half before = *this;
    ++*this;
    return before;
  }
  constexpr half operator--(int) noexcept {
    const half before = *this;
    --*this;
    return before;
  }

  template <typename Char, typename Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in,
                                                      half& value) {
    double wide = 0;
    in >> wide;
    value = wide;
    return in;
  }

private:
  /// Host code may not assume a conversion instruction, and libgcc's stand-in is very slow.
  static constexpr _Float16 narrow(float value) noexcept {
    if (__builtin_is_constant_evaluated() || __cliffless_on_device())
      return static_cast<_Float16>(value);
    const auto bits = sycl::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = bits & 0x7FFFFFFF;
    std::uint32_t result = 0x7C00;
    if (size > 0x7F800000)
      result = 0x7E00 | (size >> 13 & 0x3FF);
    else if (size < 0x38800000) // The sum's last bit is worth the smallest subnormal half.
      result = sycl::bit_cast<std::uint32_t>(sycl::bit_cast<float>(size) + 0.5F) - 0x3F000000;
    else if (size < 0x47800000)
      result = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
    return sycl::bit_cast<_Float16>(static_cast<std::uint16_t>(result | (bits >> 16 & 0x8000)));
  }

  /// A float that rounds to the same half as `value`. An inexact one is made odd, so that it is
  /// never taken for a tie. Most CPUs cannot convert a double directly.
  template <typename T> static constexpr float to_float(T value) noexcept {
    const auto nearest = static_cast<float>(value);
    if constexpr (std::is_integral_v<T>) {
      return nearest;
    } else {
      const auto bits = sycl::bit_cast<std::uint32_t>(nearest);
      if (bits % 2 == 1 || !(nearest < value || nearest > value)) return nearest;
      return sycl::bit_cast<float>((nearest < value) == (value > 0) ? bits + 1 : bits - 1);
    }
  }

  _Float16 value_;
};

CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::half> {
  std::size_t operator()(sycl::half value) const noexcept { return std::hash<float>()(value); }
};

/// What half has in common with every IEEE 754 type comes from float.
template <> struct std::numeric_limits<sycl::half> : std::numeric_limits<float> {
  static constexpr int digits = 11;
  static constexpr int digits10 = 3;
  static constexpr int max_digits10 = 5;
  static constexpr int min_exponent = -13;
  static constexpr int min_exponent10 = -4;
  static constexpr int max_exponent = 16;
  static constexpr int max_exponent10 = 4;

  static constexpr sycl::half min() noexcept { return 0x1p-14F; }
  static constexpr sycl::half max() noexcept { return 65504.0F; }
  static constexpr sycl::half lowest() noexcept { return -65504.0F; }
  static constexpr sycl::half epsilon() noexcept { return 0x1p-10F; }
  static constexpr sycl::half round_error() noexcept { return 0.5F; }
  static constexpr sycl::half denorm_min() noexcept { return 0x1p-24F; }
  static constexpr sycl::half infinity() noexcept { return from_bits(0x7C00); }
  static constexpr sycl::half quiet_NaN() noexcept { return from_bits(0x7E00); }
  static constexpr sycl::half signaling_NaN() noexcept { return from_bits(0x7D00); }

private:
  static constexpr sycl::half from_bits(std::uint16_t bits) noexcept {
    return sycl::bit_cast<sycl::half>(bits);
  }
};
