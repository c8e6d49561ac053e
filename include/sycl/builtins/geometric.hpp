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

/// Whether a sum of squares has neither overflowed nor lost bits to underflow. It takes one
/// comparison, as all ordinary arguments pay for it.
template <typename T> bool is_accurate(T square) {
  using Limits = std::numeric_limits<T>;
  const auto least = to_bits(Limits::min() / Limits::epsilon()), most = to_bits(Limits::max());
  return __builtin_expect(to_bits(square) - least <= most - least, true);
}

/// A point in units of a power of two that is near its largest coordinate.
template <typename X> struct Rescaled {
  using T = Promoted<ElementOf<X>>;
  using Limits = std::numeric_limits<T>;

  explicit Rescaled(const X& p) {
#pragma clang fp reassociate(off)
    T largest = Limits::min();
    for (std::size_t i = 0; i < Elements<X>::count; ++i)
      largest = sycl::fmax(largest, sycl::fabs(coordinate(p, i)));
    constexpr int fraction_bits = Limits::digits - 1;
    unit = from_bits<T>(to_bits(sycl::fmin(largest, 1 / Limits::min())) >> fraction_bits
                                                                               << fraction_bits);
    for (std::size_t i = 0; i < Elements<X>::count; ++i) {
      coordinates[i] = coordinate(p, i) / unit;
      square += coordinates[i] * coordinates[i];
    }
  }

  T unit, square = 0;
  T coordinates[Elements<X>::count];
};

template <typename X, typename T> ValueOf<X> scaled(const X& p, T factor) {
  return each<ValueOf<X>>([factor](auto x) { return promote(x) * factor; }, p);
}

/// Zero stays as it is. As in OpenCL, infinite coordinates count as 1, and the others then as 0.
template <typename X> ValueOf<X> normalize_extreme(const X& p) {
  using T = typename Rescaled<X>::T;
  Rescaled<X> q(p);
  if (q.square > std::numeric_limits<T>::max()) {
    q.square = 0;
    for (T& x : q.coordinates) {
      x = sycl::copysign(T(sycl::fabs(x) > std::numeric_limits<T>::max()), x);
      q.square += x * x;
    }
  }
  const T factor = q.square == 0 ? 1 : sycl::rsqrt(q.square);
  std::size_t axis = 0;
  return each<ValueOf<X>>([&](auto) { return q.coordinates[axis++] * factor; }, p);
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
  if constexpr (detail::Elements<X>::is_array) {
    const auto square = detail::builtins::dot(p, p);
    auto result = sycl::sqrt(square);
    if (!detail::builtins::is_accurate(square)) {
      const detail::builtins::Rescaled<X> q(p);
      result = sycl::sqrt(q.square) * q.unit;
    }
    return result;
  } else {
    return sycl::fabs(p);
  }
}

template <typename X, typename Y>
detail::ElementOf<detail::builtins::Point<X, Y>> distance(const X& p0, const Y& p1) {
  return sycl::length(detail::builtins::difference(p0, p1));
}

template <typename X> detail::builtins::Point<X> normalize(const X& p) {
  const auto square = detail::builtins::dot(p, p);
  auto result = detail::builtins::scaled(p, sycl::rsqrt(square));
  if (!detail::builtins::is_accurate(square)) result = detail::builtins::normalize_extreme(p);
  return result;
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
  return detail::builtins::scaled(p, square < __FLT_MIN__ ? 1 : half_precision::rsqrt(square));
}

CLIFFLESS_END_SYCL
