// How generic code sees `vec`, its swizzles and `marray`, without needing their definitions.
#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

class half;
namespace ext::oneapi {
class bfloat16;
} // namespace ext::oneapi
template <typename DataT, int NumElements> class vec;
template <typename DataT, std::size_t NumElements> class marray;

namespace detail {

/// A view of some elements of a vec. `Element` is const in a read-only view.
template <typename Element, int... Indices> class Swizzle;

/// The elements of `T`. Every array has `operator[]`; any other type is its own single element.
template <typename T> struct Elements {
  static constexpr bool is_array = false;
  static constexpr bool is_vec = false; ///< True for a swizzle too.
  static constexpr std::size_t count = 1;
  using Element = T;
  /// The default-constructible type of the same shape with elements of type `U`.
  template <typename U> using With = U;
};

template <typename T, int N> struct Elements<vec<T, N>> {
  static constexpr bool is_array = true;
  static constexpr bool is_vec = true;
  static constexpr std::size_t count = N;
  using Element = T;
  template <typename U> using With = vec<U, N>;
};

template <typename T, int... Indices>
struct Elements<Swizzle<T, Indices...>>
    : Elements<vec<std::remove_const_t<T>, sizeof...(Indices)>> {};

template <typename T, std::size_t N> struct Elements<marray<T, N>> {
  static constexpr bool is_array = true;
  static constexpr bool is_vec = false;
  static constexpr std::size_t count = N;
  using Element = T;
  template <typename U> using With = marray<U, N>;
};

template <typename T> using ElementOf = typename Elements<T>::Element;
template <typename T, typename U> using WithElement = typename Elements<T>::template With<U>;
/// The vec that a swizzle stands for. Any other type is its own value.
template <typename T> using ValueOf = WithElement<T, ElementOf<T>>;

/// Whether it is a number of 16 bits that is computed as a float.
template <typename T>
inline constexpr bool is_short_float =
    std::is_same_v<T, half> || std::is_same_v<T, ext::oneapi::bfloat16>;
template <typename T>
inline constexpr bool is_floating = std::is_floating_point_v<T> || is_short_float<T>;
template <typename T> inline constexpr bool is_complex = false;

/// Element `index` of an array. A scalar stands for itself at every index.
template <typename T>
constexpr ElementOf<T> element(const T& operand, [[maybe_unused]] std::size_t index) {
  if constexpr (Elements<T>::is_array)
    return operand[index];
  else
    return operand;
}

/// The array whose elements are `function` of the operands' elements.
template <typename Result, typename Function, typename... Operands>
constexpr Result elementwise(const Function& function, const Operands&... operands) {
  Result result{};
  for (std::size_t i = 0; i < Elements<Result>::count; ++i)
    result[i] = static_cast<ElementOf<Result>>(function(detail::element(operands, i)...));
  return result;
}

} // namespace detail
CLIFFLESS_END_SYCL
