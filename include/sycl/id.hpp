#pragma once

#include <sycl/range.hpp>

CLIFFLESS_BEGIN_SYCL

template <int Dimensions = 1, bool WithOffset = true> class item;

template <int Dimensions = 1> class id : public detail::IndexArray<Dimensions> {
  using Base = detail::IndexArray<Dimensions>;

public:
  constexpr id() noexcept = default;
  template <int D = Dimensions, std::enable_if_t<D == 1, int> = 0>
  constexpr id(std::size_t dim0) noexcept : Base(dim0) {}
  template <int D = Dimensions, std::enable_if_t<D == 2, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1) noexcept : Base(dim0, dim1) {}
  template <int D = Dimensions, std::enable_if_t<D == 3, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1, std::size_t dim2) noexcept
      : Base(dim0, dim1, dim2) {}
  constexpr id(const range<Dimensions>& extent) noexcept : Base(static_cast<const Base&>(extent)) {}
  template <bool WithOffset>
  constexpr id(const item<Dimensions, WithOffset>& source) noexcept : id(source.get_id()) {}

  constexpr operator detail::SizeIfLinear<Dimensions>() const noexcept { return this->values_[0]; }
};

id(std::size_t) -> id<1>;
id(std::size_t, std::size_t) -> id<2>;
id(std::size_t, std::size_t, std::size_t) -> id<3>;

CLIFFLESS_END_SYCL
