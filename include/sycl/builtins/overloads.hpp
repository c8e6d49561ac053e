// How one scalar definition becomes all the overloads of a built-in function.
//
// Every overload is a template, those for float and double too. So it costs little until it is
// called, and under `using namespace sycl` it yields to <cmath>'s function instead of clashing.
#pragma once

#include <sycl/detail/config.hpp>
#include <sycl/detail/elementwise.hpp>
#include <sycl/half.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail::builtins {

template <typename T, typename... Types>
inline constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

// The kinds of element that a function takes.
template <typename T> inline constexpr bool is_float = std::is_same_v<T, float>;
template <typename T> inline constexpr bool is_real = is_one_of<T, float, double, half>;
template <typename T>
inline constexpr bool is_integer =
    std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;
template <typename T> inline constexpr bool is_int32 = is_one_of<T, std::int32_t, std::uint32_t>;
template <typename T> inline constexpr bool is_number = is_real<T> || is_integer<T>;

/// Whether the operands have one type, a swizzle counting as its vec.
template <typename X, typename... Rest>
inline constexpr bool are_alike = (std::is_same_v<ValueOf<X>, ValueOf<Rest>> && ...);

/// Whether `Y` has the shape of `X`, and elements of type `T`.
template <typename Y, typename X, typename T>
inline constexpr bool is_shaped = std::is_same_v<ValueOf<Y>, WithElement<X, T>>;

/// The one type of some operands that the language itself knows.
template <bool allowed, typename X, typename... Rest>
using Scalar = std::enable_if_t<allowed && std::is_arithmetic_v<X> && are_alike<X, Rest...>, X>;

/// The one type of some operands that are halves or arrays.
template <bool allowed, typename X, typename... Rest>
using Lifted =
    std::enable_if_t<allowed && !std::is_arithmetic_v<X> && are_alike<X, Rest...>, ValueOf<X>>;

/// The one type of some operands that are arrays.
template <bool allowed, typename X, typename... Rest>
using Array = Lifted<allowed && Elements<X>::is_array, X, Rest...>;

/// For a parameter that takes a half, and nothing that converts to one.
template <typename X> using IfHalf = std::enable_if_t<std::is_same_v<X, half>, half>;

template <std::size_t bytes>
using Signed = std::conditional_t<
    bytes == 1, std::int8_t,
    std::conditional_t<bytes == 2, std::int16_t,
                       std::conditional_t<bytes == 4, std::int32_t, std::int64_t>>>;
template <std::size_t bytes> using Unsigned = std::make_unsigned_t<Signed<bytes>>;

template <typename T> Unsigned<sizeof(T)> to_bits(T x) {
  return __builtin_bit_cast(Unsigned<sizeof(T)>, x);
}
template <typename T> T from_bits(Unsigned<sizeof(T)> bits) { return __builtin_bit_cast(T, bits); }

/// Halves are computed as floats.
template <typename T> using Promoted = std::conditional_t<is_short_float<T>, float, T>;
template <typename T> Promoted<T> promote(T x) { return static_cast<Promoted<T>>(x); }

/// A class that converts to half, and so not to float: that would take two conversions.
template <typename X, bool = std::is_class_v<X> && !Elements<X>::is_array>
inline constexpr bool stands_for_half = false;
template <typename X>
inline constexpr bool stands_for_half<X, true> =
    std::is_convertible_v<const X&, half> && !std::is_convertible_v<const X&, float>;

template <typename X> std::conditional_t<stands_for_half<X>, half, X> half_if_stand_in(const X& x) {
  return x;
}

/// `function` of scalars, or of each element of arrays.
template <typename Result, typename Function, typename... Operands>
Result each(const Function& function, const Operands&... operands) {
  if constexpr (Elements<Result>::is_array)
    return detail::elementwise<Result>(function, operands...);
  else
    return static_cast<Result>(function(operands...));
}

} // namespace detail::builtins
CLIFFLESS_END_SYCL

// NOLINTBEGIN(bugprone-macro-parentheses)

#define CLIFFLESS_PARAMETERS_1(T) T x
#define CLIFFLESS_PARAMETERS_2(T) T x, T y
#define CLIFFLESS_PARAMETERS_3(T) T x, T y, T z
#define CLIFFLESS_ARGUMENTS_1 x
#define CLIFFLESS_ARGUMENTS_2 x, y
#define CLIFFLESS_ARGUMENTS_3 x, y, z

/// Applies the scalar overloads of `name` to halves and arrays.
#define CLIFFLESS_EACH(Result, name, ...)                                                          \
  detail::builtins::each<Result>([](auto... e) { return name(detail::builtins::promote(e)...); },  \
                                 __VA_ARGS__)

/// The overload for halves and arrays of one type, whose elements are of the given kind.
#define CLIFFLESS_LIFT(arity, name, kind)                                                          \
  template <typename X, typename... Rest>                                                          \
  detail::builtins::Lifted<                                                                        \
      sizeof...(Rest) + 1 == arity && detail::builtins::kind<detail::ElementOf<X>>, X, Rest...>    \
  name(const X& x, const Rest&... rest) {                                                          \
    return CLIFFLESS_EACH(detail::ValueOf<X>, name, x, rest...);                                   \
  }

/// The overload for operands that convert to half. One with parameters of that type would make
/// calls like `pow(half, float)` ambiguous.
#define CLIFFLESS_CONVERT_TO_HALF(name)                                                            \
  template <typename... X,                                                                         \
            std::enable_if_t<(detail::builtins::stands_for_half<X> || ...), int> = 0>              \
  auto name(const X&... x) -> decltype(name(detail::builtins::half_if_stand_in(x)...)) {           \
    return name(detail::builtins::half_if_stand_in(x)...);                                         \
  }

/// The overload for an array and a scalar.
#define CLIFFLESS_BROADCAST(name, kind)                                                            \
  template <typename X>                                                                            \
  detail::builtins::Array<detail::builtins::kind<detail::ElementOf<X>>, X> name(                   \
      const X& x, detail::ElementOf<X> y) {                                                        \
    return CLIFFLESS_EACH(detail::ValueOf<X>, name, x, y);                                         \
  }

/// Stamps out a definition for float and for double. The second argument is C's suffix.
#define CLIFFLESS_FOR_REALS(DEFINE, ...) DEFINE(float, f, __VA_ARGS__) DEFINE(double, , __VA_ARGS__)

// NOLINTEND(bugprone-macro-parentheses)
