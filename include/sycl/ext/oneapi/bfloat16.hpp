#pragma once

#include <sycl/bit_cast.hpp>

#include <functional>
#include <iosfwd>
#include <limits>

#define SYCL_EXT_ONEAPI_BFLOAT16 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi {

/// The upper half of a `float`. It computes in `float` and then rounds to nearest, ties to even.
/// So does arithmetic with any other number. Comparisons are the built-in ones on its conversion.
class bfloat16 {
  template <typename T, typename Own>
  using IfOtherAndOwn =
      std::enable_if_t<std::is_same_v<Own, bfloat16> && !std::is_same_v<T, bfloat16>, int>;
  template <typename T> using IfNumber = std::enable_if_t<std::is_convertible_v<T, float>, int>;

public:
  bfloat16() = default;
  constexpr bfloat16(float value) noexcept : bits_(round(sycl::bit_cast<std::uint32_t>(value))) {}
  template <typename T, IfNumber<T> = 0>
  constexpr bfloat16(const T& value) noexcept : bfloat16(static_cast<float>(value)) {}

  constexpr operator float() const noexcept {
    return sycl::bit_cast<float>(std::uint32_t{bits_} << 16);
  }

#define CLIFFLESS_BFLOAT16_ARITHMETIC(op)                                                          \
  template <typename T, IfNumber<T> = 0>                                                           \
  constexpr bfloat16 operator op(const T& rhs) const noexcept {                                    \
    return static_cast<float>(*this) op static_cast<float>(rhs);                                   \
  }                                                                                                \
  template <typename T, typename Own, IfOtherAndOwn<T, Own> = 0, IfNumber<T> = 0>                  \
  friend constexpr bfloat16 operator op(const T& lhs, const Own& rhs) noexcept {                   \
    return static_cast<float>(lhs) op static_cast<float>(rhs);                                     \
  }                                                                                                \
  constexpr bfloat16& operator op## = (bfloat16 rhs) noexcept { return *this = *this op rhs; }

  CLIFFLESS_BFLOAT16_ARITHMETIC(+)
  CLIFFLESS_BFLOAT16_ARITHMETIC(-)
  CLIFFLESS_BFLOAT16_ARITHMETIC(*)
  CLIFFLESS_BFLOAT16_ARITHMETIC(/)
#undef CLIFFLESS_BFLOAT16_ARITHMETIC

  constexpr bfloat16 operator+() const noexcept { return *this; }
  constexpr bfloat16 operator-() const noexcept { return -static_cast<float>(*this); }
  constexpr bfloat16& operator++() noexcept { return *this = static_cast<float>(*this) + 1; }
  constexpr bfloat16& operator--() noexcept { return *this = static_cast<float>(*this) - 1; }
  constexpr bfloat16 operator++(int) noexcept {
    const bfloat16 before = *this;
    ++*this;
    return before;
  }
  constexpr bfloat16 operator--(int) noexcept {
    const bfloat16 before = *this;
    --*this;
    return before;
  }

  template <typename Char, typename Traits>
  friend std::basic_istream<Char, Traits>& operator>>(std::basic_istream<Char, Traits>& in,
                                                      bfloat16& value) {
    float wide = 0;
    in >> wide;
    value = wide;
    return in;
  }

private:
  static constexpr std::uint16_t round(std::uint32_t bits) noexcept {
    // Rounding could carry a NaN into an infinity or a zero.
    const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
    return static_cast<std::uint16_t>(
        (is_nan ? bits | 0x400000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  }

  std::uint16_t bits_;
};

} // namespace ext::oneapi
CLIFFLESS_END_SYCL

template <> struct std::hash<sycl::ext::oneapi::bfloat16> {
  std::size_t operator()(sycl::ext::oneapi::bfloat16 value) const noexcept {
    return std::hash<float>()(value);
  }
};

/// Its exponents are those of float.
template <> struct std::numeric_limits<sycl::ext::oneapi::bfloat16> : std::numeric_limits<float> {
private:
  using Number = sycl::ext::oneapi::bfloat16;

  static constexpr Number from_bits(std::uint16_t bits) noexcept {
    return sycl::bit_cast<Number>(bits);
  }

public:
  static constexpr bool is_iec559 = false;
  static constexpr int digits = 8;
  static constexpr int digits10 = 2;
  static constexpr int max_digits10 = 4;

  static constexpr Number min() noexcept { return 0x1p-126F; }
  static constexpr Number max() noexcept { return 0x1.FEp127F; }
  static constexpr Number lowest() noexcept { return -0x1.FEp127F; }
  static constexpr Number epsilon() noexcept { return 0x1p-7F; }
  static constexpr Number round_error() noexcept { return 0.5F; }
  static constexpr Number denorm_min() noexcept { return 0x1p-133F; }
  static constexpr Number infinity() noexcept { return from_bits(0x7F80); }
  static constexpr Number quiet_NaN() noexcept { return from_bits(0x7FC0); }
  static constexpr Number signaling_NaN() noexcept { return from_bits(0x7FA0); }
};
