// The relational functions. In a vec, true is -1, and an element is true if its high bit is set.
#pragma once

#include <sycl/builtins/overloads.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename X>
using Truths =
    WithElement<X, std::conditional_t<Elements<X>::is_vec, Signed<sizeof(ElementOf<X>)>, bool>>;

template <typename Test, typename X, typename... Rest>
Truths<X> test_each(const Test& test, const X& x, const Rest&... rest) {
  return each<Truths<X>>([&](auto... e) { return test(e...) ? -1 : 0; }, x, rest...);
}

template <typename T> bool high_bit(T x) { return to_bits(x) >> (8 * sizeof(T) - 1) != 0; }

/// What `any` and `all` return, if they take an `X`.
template <typename X, typename T = ElementOf<X>>
using Verdict = std::enable_if_t<(is_integer<T> && std::is_signed_v<T>) ||
                                     (std::is_same_v<T, bool> && Elements<X>::is_array),
                                 std::conditional_t<Elements<X>::is_vec, int, bool>>;

template <typename X> std::size_t count_truths(const X& x) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < Elements<X>::count; ++i) {
    const auto e = detail::element(x, i);
    if constexpr (std::is_same_v<ElementOf<X>, bool>)
      count += e;
    else
      count += high_bit(e);
  }
  return count;
}

/// Whether a `C` can choose between two `X`s.
template <typename C, typename X, typename T = ElementOf<C>>
inline constexpr bool is_choice =
    is_shaped<C, X, T> && std::is_integral_v<T> &&
    (!Elements<X>::is_vec || (is_integer<T> && sizeof(T) == sizeof(ElementOf<X>)));

} // namespace detail::builtins

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLIFFLESS_DEFINE_TEST(T, suffix, arity, name, ...)                                         \
  template <typename = void> bool name(CLIFFLESS_PARAMETERS_##arity(T)) { return __VA_ARGS__; }
#define CLIFFLESS_TEST(arity, name, ...)                                                           \
  CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_TEST, arity, name, __VA_ARGS__)                             \
  template <typename X, typename... Rest>                                                          \
  detail::builtins::Truths<detail::builtins::Lifted<                                               \
      sizeof...(Rest) + 1 == arity && detail::builtins::is_real<detail::ElementOf<X>>, X,          \
      Rest...>>                                                                                    \
  name(const X& x, const Rest&... rest) {                                                          \
    return detail::builtins::test_each(                                                            \
        [](auto... e) { return name(detail::builtins::promote(e)...); }, x, rest...);              \
  }                                                                                                \
  CLIFFLESS_CONVERT_TO_HALF(name)
// NOLINTEND(bugprone-macro-parentheses)

CLIFFLESS_TEST(2, isequal, x == y)
CLIFFLESS_TEST(1, isfinite, __builtin_isfinite(x))
CLIFFLESS_TEST(2, isgreater, x > y)
CLIFFLESS_TEST(2, isgreaterequal, x >= y)
CLIFFLESS_TEST(1, isinf, __builtin_isinf(x))
CLIFFLESS_TEST(2, isless, x < y)
CLIFFLESS_TEST(2, islessequal, x <= y)
CLIFFLESS_TEST(2, islessgreater, __builtin_islessgreater(x, y))
CLIFFLESS_TEST(1, isnan, __builtin_isnan(x))
CLIFFLESS_TEST(2, isnotequal, x != y)
CLIFFLESS_TEST(2, isordered, !__builtin_isunordered(x, y))
CLIFFLESS_TEST(2, isunordered, __builtin_isunordered(x, y))
CLIFFLESS_TEST(1, signbit, __builtin_signbit(x))
CLIFFLESS_FOR_REALS(CLIFFLESS_DEFINE_TEST, 1, isnormal, __builtin_isnormal(x))

#undef CLIFFLESS_DEFINE_TEST
#undef CLIFFLESS_TEST

template <typename X, typename T = detail::ElementOf<X>>
detail::builtins::Truths<detail::builtins::Lifted<detail::builtins::is_real<T>, X>>
isnormal(const X& x) {
  // A half's denormals are normal as floats.
  constexpr float least = std::is_same_v<T, half> ? 0x1p-14F : 0;
  return detail::builtins::test_each(
      [](detail::builtins::Promoted<T> e) { return isnormal(e) && (e >= least || e <= -least); },
      x);
}

CLIFFLESS_CONVERT_TO_HALF(isnormal)

template <typename X> detail::builtins::Verdict<X> any(const X& x) {
  return detail::builtins::count_truths(x) != 0;
}

template <typename X> detail::builtins::Verdict<X> all(const X& x) {
  return detail::builtins::count_truths(x) == detail::Elements<X>::count;
}

template <typename A, typename B, typename C, typename T = detail::ElementOf<A>>
std::enable_if_t<detail::builtins::is_number<T> && detail::builtins::are_alike<A, B, C>,
                 detail::ValueOf<A>>
bitselect(const A& a, const B& b, const C& c) {
  using detail::builtins::to_bits;
  return detail::builtins::each<detail::ValueOf<A>>(
      [](T x, T y, T mask) {
        return detail::builtins::from_bits<T>(to_bits(x) ^
                                              ((to_bits(x) ^ to_bits(y)) & to_bits(mask)));
      },
      a, b, c);
}

template <typename A, typename B, typename C, typename T = detail::ElementOf<A>>
std::enable_if_t<detail::builtins::is_number<T> && detail::builtins::are_alike<A, B> &&
                     detail::builtins::is_choice<C, A>,
                 detail::ValueOf<A>>
select(const A& a, const B& b, const C& c) {
  return detail::builtins::each<detail::ValueOf<A>>(
      [](T x, T y, auto choice) {
        return (detail::Elements<A>::is_vec ? detail::builtins::high_bit(choice) : choice != 0) ? y
                                                                                                : x;
      },
      a, b, c);
}

CLIFFLESS_END_SYCL
