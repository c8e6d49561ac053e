// The geometric functions, for scalars and for arrays of two to four elements.
#pragma once

#include <sycl/builtins/native.hpp>

#include <limits>

CLIFFLESS_BEGIN_SYCL

namespace detail::builtins {

template <typename X>
inline constexpr bool is_point = is_real<ElementOf<X>> && Elements<X>::count <= 4 &&
                                 Elements<X>::is_array == (Elements<X>::count > 1);

template <typename X, typename... Rest>
using Point = std::enable_if_t<is_point<X> && are_alike<X, Rest...>, ValueOf<X>>;
template <typename X, typename... Rest>
using FloatPoint = std::enable_if_t<is_float<ElementOf<X>>, Point<X, Rest...>>;
template <typename X> using PromotedPoint = WithElement<X, Promoted<ElementOf<X>>>;

template <typename X> Promoted<ElementOf<X>> coordinate(const X& p, std::size_t axis) {
  return promote(detail::element(p, axis));
}

template <typename X, typename Y> auto dot(const X& p, const Y& q) {
  auto sum = coordinate(p, 0) * coordinate(q, 0);
  for (std::size_t i = 1; i < Elements<X>::count; ++i) sum += coordinate(p, i) * coordinate(q, i);
  return sum;
}

template <typename X, typename Y> auto difference(const X& p, const Y& q) {
  return each<PromotedPoint<X>>([](auto a, auto b) { return promote(a) - promote(b); }, p, q);
}

/// Whether a sum of squares has neither overflowed nor lost bits to underflow. It takes one
/// comparison, as all ordinary arguments pay for it.
template <typename T> bool is_accurate(T square) {
  using Limits = std::numeric_limits<T>;
  const auto least = to_bits(Limits::min() / Limits::epsilon()), most = to_bits(Limits::max());
  return __builtin_expect(to_bits(square) - least <= most - least, true);
}

template <typename Result, typename X, typename T> Result scaled(const X& p, T factor) {
  return each<Result>(
      [factor](auto x) {
#pragma clang fp reassociate(off)
        return promote(x) * factor;
      },
      p);
}

/// A power of two that makes a point's sum of squares accurate, given the one that was not.
template <typename T> T scale_for(T square) {
  constexpr auto large = static_cast<T>(std::is_same_v<T, float> ? 0x1p96 : 0x1p768);
  return square > 1 ? 1 / large : large;
}

/// As in OpenCL, infinite coordinates count as 1, and the others as 0.
template <typename X> X infinite_part(const X& p) {
  using T = ElementOf<X>;
  return each<X>(
      [](T x) { return sycl::copysign(T(sycl::fabs(x) > std::numeric_limits<T>::max()), x); }, p);
}

template <typename X> auto length(const X& p) {
  const auto square = builtins::dot(p, p);
  auto result = sycl::sqrt(square);
  if (!is_accurate(square)) {
    const auto scale = scale_for(square);
    const auto q = scaled<PromotedPoint<X>>(p, scale);
    result = sycl::sqrt(builtins::dot(q, q)) / scale;
  }
  return result;
}

/// Zero stays as it is.
template <typename X> ValueOf<X> normalize(const X& p) {
  using T = Promoted<ElementOf<X>>;
  auto q = scaled<PromotedPoint<X>>(p, T(1));
  T square = builtins::dot(q, q);
  if (!is_accurate(square)) {
    q = scaled<PromotedPoint<X>>(q, scale_for(square));
    square = builtins::dot(q, q);
    if (square > std::numeric_limits<T>::max()) {
      q = infinite_part(q);
      square = builtins::dot(q, q);
    }
    if (square == 0) square = 1;
  }
  return scaled<ValueOf<X>>(q, sycl::rsqrt(square));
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
    return detail::builtins::length(p);
  else
    return sycl::fabs(p);
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::Point<X, Y>> distance(const X& p0, const Y& p1) {
  return sycl::length(detail::builtins::difference(p0, p1));
}

template <typename X> detail::builtins::Point<X> normalize(const X& p) {
  return detail::builtins::normalize(p);
}

template <typename X> detail::ElementOf<detail::builtins::FloatPoint<X>> fast_length(const X& p) {
  return half_precision::sqrt(detail::builtins::dot(p, p));
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::FloatPoint<X, Y>> fast_distance(const X& p0, const Y& p1) {
  return sycl::fast_length(detail::builtins::difference(p0, p1));
}

template <typename X> detail::builtins::FloatPoint<X> fast_normalize(const X& p) {
  const float square = detail::builtins::dot(p, p);
  return detail::builtins::scaled<detail::ValueOf<X>>(
      p, square < __FLT_MIN__ ? 1 : half_precision::rsqrt(square));
}

CLIFFLESS_END_SYCL
