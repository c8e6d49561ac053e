// The function objects, and their identities.
#pragma once

#include <sycl/detail/elementwise.hpp>

#include <functional>
#include <limits>

CLIFFLESS_BEGIN_SYCL

// Programs pass `std::plus` and `sycl::plus` interchangeably.
using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::multiplies;
using std::plus;

// These choose between values rather than between addresses, so that each becomes a select. Of
// arrays they choose each element.
#define CLIFFLESS_EXTREME(name, second_wins)                                                       \
  template <typename T = void> struct name {                                                       \
    constexpr T operator()(const T& x, const T& y) const {                                         \
      if constexpr (detail::Elements<T>::is_array)                                                 \
        return detail::elementwise<T>(name<detail::ElementOf<T>>(), x, y);                         \
      else                                                                                         \
        return (second_wins) ? T(y) : T(x);                                                        \
    }                                                                                              \
  };                                                                                               \
  template <> struct name<void> {                                                                  \
    using is_transparent = void;                                                                   \
    template <typename X, typename Y> constexpr auto operator()(const X& x, const Y& y) const {    \
      return name<std::common_type_t<X, Y>>()(x, y);                                               \
    }                                                                                              \
  };

// Both operands are read before the operator decides, for the same reason.
#define CLIFFLESS_LOGICAL(name, op)                                                                \
  template <typename T = void> struct name {                                                       \
    constexpr T operator()(T x, T y) const { return x op y; }                                      \
  };                                                                                               \
  template <> struct name<void> {                                                                  \
    using is_transparent = void;                                                                   \
    template <typename X, typename Y> constexpr auto operator()(X x, Y y) const { return x op y; } \
  };

CLIFFLESS_EXTREME(minimum, y < x)
CLIFFLESS_EXTREME(maximum, x < y)
CLIFFLESS_LOGICAL(logical_and, &&)
CLIFFLESS_LOGICAL(logical_or, ||)
#undef CLIFFLESS_EXTREME
#undef CLIFFLESS_LOGICAL

namespace detail {

/// Whether `Operation` is one of the `Families`, for `T` or in its transparent form.
template <typename Operation, typename T, template <typename> class... Families>
inline constexpr bool is_operation =
    ((std::is_same_v<Operation, Families<T>> || std::is_same_v<Operation, Families<void>>) || ...);

struct NoIdentity {};

/// An array's identity has the identity of its element type in each place.
template <typename Operation, typename T> constexpr auto find_identity() {
  using Element = ElementOf<T>;
  using Limits = std::numeric_limits<Element>;
  constexpr bool integer = std::is_integral_v<Element>, floating = is_floating<Element>;
  constexpr bool boolean = std::is_same_v<Element, bool>;

  if constexpr (((integer || floating) && is_operation<Operation, T, plus>) ||
                (integer && is_operation<Operation, T, bit_or, bit_xor>) ||
                (boolean && is_operation<Operation, T, logical_or, std::logical_or>))
    return T(Element(0));
  else if constexpr (((integer || floating) && is_operation<Operation, T, multiplies>) ||
                     (boolean && is_operation<Operation, T, logical_and, std::logical_and>))
    return T(Element(1));
  else if constexpr (integer && is_operation<Operation, T, bit_and>)
    return T(static_cast<Element>(-1));
  else if constexpr ((integer || floating) && is_operation<Operation, T, minimum>)
    return T(floating ? Limits::infinity() : Limits::max());
  else if constexpr (integer && is_operation<Operation, T, maximum>)
    return T(Limits::lowest());
  else if constexpr (floating && is_operation<Operation, T, maximum>)
    return T(-Limits::infinity());
  else
    return NoIdentity();
}

template <typename Operation, typename T, typename Found = decltype(find_identity<Operation, T>())>
struct KnownIdentity {
  static constexpr bool exists = true;
  static constexpr T value = find_identity<Operation, T>();
};

template <typename Operation, typename T> struct KnownIdentity<Operation, T, NoIdentity> {
  static constexpr bool exists = false;
};

} // namespace detail

template <typename BinaryOperation, typename AccumulatorT>
struct known_identity
    : detail::KnownIdentity<std::remove_cv_t<BinaryOperation>, std::remove_cv_t<AccumulatorT>> {};

template <typename BinaryOperation, typename AccumulatorT>
struct has_known_identity
    : std::bool_constant<detail::KnownIdentity<std::remove_cv_t<BinaryOperation>,
                                               std::remove_cv_t<AccumulatorT>>::exists> {};

template <typename BinaryOperation, typename AccumulatorT>
inline constexpr AccumulatorT known_identity_v =
    known_identity<BinaryOperation, AccumulatorT>::value;

template <typename BinaryOperation, typename AccumulatorT>
inline constexpr bool has_known_identity_v =
    has_known_identity<BinaryOperation, AccumulatorT>::value;

CLIFFLESS_END_SYCL
