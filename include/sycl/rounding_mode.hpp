#pragma once

#include <sycl/detail/array_operators.hpp>
#include <sycl/half.hpp>

CLIFFLESS_BEGIN_SYCL

enum class rounding_mode { automatic, rte, rtz, rtp, rtn };

namespace detail {

template <typename T> using Computed = std::conditional_t<is_short_float<T>, float, T>;

/// The sign of `rounded - exact`, or 0 for a NaN.
template <typename Rounded, typename Exact> int rounding_error(Rounded rounded, Exact exact) {
  if constexpr (std::is_integral_v<Exact>) {
    // Rounding may have left the integer type's range, which ends just below a power of two.
    using Limits = std::numeric_limits<Exact>;
    constexpr Exact half_of_end = Limits::max() / 2 + 1;
    if (rounded >= 2 * static_cast<Rounded>(half_of_end)) return 1;
    if (rounded < static_cast<Rounded>(Limits::min())) return -1;
    const auto back = static_cast<Exact>(rounded);
    return (back > exact) - (back < exact);
  } else {
    return (rounded > exact) - (rounded < exact);
  }
}

/// Rounds to nearest, then takes the neighbour if that went the wrong way.
template <typename To, rounding_mode Mode, typename From> To round_directed(From value) {
  const auto nearest = static_cast<To>(value);
  const auto bits = sycl::bit_cast<SignedOfSize<sizeof(To)>>(nearest);
  const bool negative = bits < 0;
  const bool upward = Mode == rounding_mode::rtp || (Mode == rounding_mode::rtz && negative);
  const int error = detail::rounding_error(static_cast<Computed<To>>(nearest), value);
  if (error != (upward ? -1 : 1)) return nearest;
  return sycl::bit_cast<To>(static_cast<decltype(bits)>(upward == negative ? bits - 1 : bits + 1));
}

/// An inexact result is made odd, so that rounding it again does not take it for a tie.
template <typename From> float round_to_odd(From value) {
  const auto truncated = detail::round_directed<float, rounding_mode::rtz>(value);
  return sycl::bit_cast<float>(sycl::bit_cast<std::uint32_t>(truncated) |
                               (detail::rounding_error(truncated, value) != 0));
}

template <typename To, rounding_mode Mode, typename From> To convert_element(From element) {
  using Value = std::conditional_t<std::is_same_v<From, std::byte> || std::is_same_v<From, bool>,
                                   unsigned char, Computed<From>>;
  const auto value = static_cast<Value>(element);
  constexpr bool to_integer = is_floating<From> && !is_floating<To> && !std::is_same_v<To, bool>;
  constexpr bool to_nearest = Mode == rounding_mode::automatic || Mode == rounding_mode::rte;

  if constexpr (is_floating<To> && !to_nearest)
    return detail::round_directed<To, Mode>(value);
  else if constexpr (std::is_same_v<To, ext::oneapi::bfloat16> && !std::is_same_v<Value, float>)
    return detail::round_to_odd(value);
  else if constexpr (to_integer && to_nearest)
    return static_cast<To>(__builtin_elementwise_rint(value));
  else if constexpr (to_integer && Mode == rounding_mode::rtp)
    return static_cast<To>(__builtin_elementwise_ceil(value));
  else if constexpr (to_integer && Mode == rounding_mode::rtn)
    return static_cast<To>(__builtin_elementwise_floor(value));
  else
    return static_cast<To>(value);
}

} // namespace detail
CLIFFLESS_END_SYCL
