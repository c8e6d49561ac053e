#pragma once

#include <sycl/detail/array_operators.hpp>
#include <sycl/half.hpp>

CLIFFLESS_BEGIN_SYCL

template <typename DataT, std::size_t NumElements>
class marray : public detail::ArrayTag<marray<DataT, NumElements>> {
public:
  using value_type = DataT;
  using reference = DataT&;
  using const_reference = const DataT&;
  using iterator = DataT*;
  using const_iterator = const DataT*;

  constexpr marray() = default;
  constexpr explicit marray(const DataT& value) { *this = value; }

  template <typename... Parts, std::enable_if_t<detail::are_parts_of<marray, Parts...>, int> = 0>
  constexpr marray(const Parts&... parts) {
    detail::concatenate(elements_, parts...);
  }

  constexpr marray& operator=(const DataT& value) {
    for (DataT& element : elements_) element = value;
    return *this;
  }

  constexpr operator detail::ScalarIfSingle<DataT, NumElements>() const { return elements_[0]; }

  static constexpr std::size_t size() noexcept { return NumElements; }

  constexpr reference operator[](std::size_t index) { return elements_[index]; }
  constexpr const_reference operator[](std::size_t index) const { return elements_[index]; }

  constexpr iterator begin() { return elements_; }
  constexpr const_iterator begin() const { return elements_; }
  constexpr iterator end() { return elements_ + NumElements; }
  constexpr const_iterator end() const { return elements_ + NumElements; }

private:
  DataT elements_[NumElements] = {};
};

#define CLIFFLESS_MARRAY_ALIASES(name, T) CLIFFLESS_ARRAY_ALIASES(marray, m##name, T)
CLIFFLESS_FOR_EACH_ELEMENT_NAME(CLIFFLESS_MARRAY_ALIASES)
CLIFFLESS_MARRAY_ALIASES(bool, bool)
#undef CLIFFLESS_MARRAY_ALIASES

CLIFFLESS_END_SYCL
