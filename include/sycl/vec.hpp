#pragma once

#include <sycl/detail/vec_interface.hpp>

CLIFFLESS_BEGIN_SYCL

using byte = std::uint8_t;

struct elem {
#define CLIFFLESS_ELEMENT_INDEX(name, index, available) static constexpr int name = index;
  CLIFFLESS_FOR_EACH_VEC_ELEMENT(CLIFFLESS_ELEMENT_INDEX)
#undef CLIFFLESS_ELEMENT_INDEX
};

template <typename DataT, int NumElements>
class vec : public detail::VecInterface<vec<DataT, NumElements>, DataT, NumElements> {
  using Base = detail::VecInterface<vec, DataT, NumElements>;
  static_assert(std::is_arithmetic_v<DataT> || detail::is_short_float<DataT> ||
                    std::is_same_v<DataT, std::byte>,
                "a vec's elements are scalars");

public:
  vec() = default;

  template <int N = NumElements, std::enable_if_t<N == 1, int> = 0>
  constexpr vec(const DataT& value) : elements_{value} {}
  /// Like the constructor from several parts, this converts a number even between braces.
  template <typename T,
            std::enable_if_t<NumElements == 1 && std::is_arithmetic_v<T> &&
                                 std::is_convertible_v<T, DataT> && !std::is_same_v<T, DataT>,
                             int> = 0>
  constexpr vec(T value) : elements_{static_cast<DataT>(value)} {}

  template <int N = NumElements, std::enable_if_t<N != 1, int> = 0>
  constexpr explicit vec(const DataT& value) : elements_{} {
    *this = value;
  }

  template <typename... Parts, std::enable_if_t<detail::are_parts_of<vec, Parts...>, int> = 0>
  constexpr vec(const Parts&... parts) : elements_{} {
    detail::concatenate(elements_, parts...);
  }

  template <
      typename Element, int... Indices,
      std::enable_if_t<std::is_same_v<detail::ValueOf<detail::Swizzle<Element, Indices...>>, vec>,
                       int> = 0>
  vec(const detail::Swizzle<Element, Indices...>& view) : elements_{} {
    detail::concatenate(elements_, view);
  }

  template <typename T, std::enable_if_t<std::is_convertible_v<const T&, DataT>, int> = 0>
  constexpr vec& operator=(const T& scalar) {
    const auto value = static_cast<DataT>(scalar);
    for (int i = 0; i < NumElements; ++i) elements_[i] = value;
    return *this;
  }

  constexpr DataT& operator[](int index) { return elements_[index]; }
  constexpr const DataT& operator[](int index) const { return elements_[index]; }

private:
  friend Base;

  static constexpr int position(int index) { return index; }

  alignas(Base::byte_size() < 64 ? Base::byte_size()
                                 : 64) DataT elements_[detail::padded_length(NumElements)];
};

template <
    typename T, typename... U,
    typename = std::enable_if_t<!detail::Elements<T>::is_array && (std::is_same_v<T, U> && ...)>>
vec(T, U...) -> vec<T, sizeof...(U) + 1>;

#define CLIFFLESS_VEC_ALIASES(name, T) CLIFFLESS_ARRAY_ALIASES(vec, name, T)
CLIFFLESS_FOR_EACH_ELEMENT_NAME(CLIFFLESS_VEC_ALIASES)
#undef CLIFFLESS_VEC_ALIASES

CLIFFLESS_END_SYCL
