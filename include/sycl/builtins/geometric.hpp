// The geometric functions, for scalars and for arrays of two to four elements.
#pragma once

#include <sycl/builtins/native.hpp>

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename X>
inline constexpr bool is_point = is_real<ElementOf<X>> && Elements<X>::count <= 4 &&
                                 Elements<X>::is_array == (Elements<X>::count > 1);

template <typename X, typename... Rest>
using Point = std::enable_if_t<is_point<X> && are_alike<X, Rest...>, ValueOf<X>>;
template <typename X, typename... Rest>
using FloatPoint = std::enable_if_t<is_float<ElementOf<X>>, Point<X, Rest...>>;

template <typename X> Promoted<ElementOf<X>> coordinate(const X& p, std::size_t axis) {
  return promote(detail::element(p, axis));
}

template <typename X, typename Y> auto dot(const X& p, const Y& q) {
  auto sum = coordinate(p, 0) * coordinate(q, 0);
  for (std::size_t i = 1; i < Elements<X>::count; ++i) sum += coordinate(p, i) * coordinate(q, i);
  return sum;
}

template <typename X, typename Y> auto difference(const X& p, const Y& q) {
  return each<WithElement<X, Promoted<ElementOf<X>>>>(
      [](auto a, auto b) { return promote(a) - promote(b); }, p, q);
}

/// A point whose length is zero, or underflows, stays as it is.
template <typename X, typename Rsqrt> ValueOf<X> normalize(const X& p, Rsqrt rsqrt) {
  const auto square = builtins::dot(p, p);
  const auto factor = square == 0 ? 1 : rsqrt(square);
  return each<ValueOf<X>>([factor](auto a) { return promote(a) * factor; }, p);
}

} // namespace detail::builtins

template <typename X, typename Y, typename = std::enable_if_t<(detail::Elements<X>::count >= 3)>>
detail::builtins::Point<X, Y> cross(const X& p0, const Y& p1) {
  using detail::builtins::coordinate;
  detail::ValueOf<X> result;
  for (std::size_t i = 0; i < detail::Elements<X>::count; ++i) {
    const std::size_t j = (i + 1) % 3, k = (i + 2) % 3;
    result[i] = static_cast<detail::ElementOf<X>>(
        i == 3 ? 0 : coordinate(p0, j) * coordinate(p1, k) - coordinate(p0, k) * coordinate(p1, j));
  }
  return result;
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::Point<X, Y>> dot(const X& p0, const Y& p1) {
  return detail::builtins::dot(p0, p1);
}

template <typename X> detail::ElementOf<detail::builtins::Point<X>> length(const X& p) {
  if constexpr (detail::Elements<X>::is_array)
    return sycl::sqrt(detail::builtins::dot(p, p));
  else
    return sycl::fabs(p);
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::Point<X, Y>> distance(const X& p0, const Y& p1) {
  return sycl::length(detail::builtins::difference(p0, p1));
}

template <typename X> detail::builtins::Point<X> normalize(const X& p) {
  return detail::builtins::normalize(p, [](auto square) { return sycl::rsqrt(square); });
}

template <typename X> detail::ElementOf<detail::builtins::FloatPoint<X>> fast_length(const X& p) {
  return half_precision::sqrt(detail::builtins::dot(p, p));
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::FloatPoint<X, Y>> fast_distance(const X& p0, const Y& p1) {
  return sycl::fast_length(detail::builtins::difference(p0, p1));
}

template <typename X> detail::builtins::FloatPoint<X> fast_normalize(const X& p) {
  return detail::builtins::normalize(
      p, [](float square) { return square < __FLT_MIN__ ? 1 : half_precision::rsqrt(square); });
}

CLIFFLESS_END_SYCL
