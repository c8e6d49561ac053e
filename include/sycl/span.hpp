// `std::span`, for C++17.
#pragma once

#include <sycl/detail/config.hpp>

#include <array>
#include <iterator>

CLIFFLESS_BEGIN_SYCL

inline constexpr std::size_t dynamic_extent = static_cast<std::size_t>(-1);

template <typename ElementType, std::size_t Extent = dynamic_extent> class span;

namespace detail {

/// The number of elements that a container's type fixes.
template <typename Container> inline constexpr std::size_t static_extent = dynamic_extent;
template <typename T, std::size_t N> inline constexpr std::size_t static_extent<T[N]> = N;
template <typename T, std::size_t N>
inline constexpr std::size_t static_extent<std::array<T, N>> = N;
template <typename T, std::size_t N> inline constexpr std::size_t static_extent<span<T, N>> = N;

template <typename Container>
inline constexpr std::size_t extent_of =
    static_extent<std::remove_cv_t<std::remove_reference_t<Container>>>;

template <typename Container>
using DataOf = std::remove_pointer_t<decltype(std::data(std::declval<Container&>()))>;

} // namespace detail

template <typename ElementType, std::size_t Extent> class span {
  template <typename Container>
  using IfViewable =
      std::enable_if_t<std::is_convertible_v<detail::DataOf<Container> (*)[], ElementType (*)[]>>;

public:
  using element_type = ElementType;
  using value_type = std::remove_cv_t<ElementType>;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using pointer = ElementType*;
  using const_pointer = const ElementType*;
  using reference = ElementType&;
  using const_reference = const ElementType&;
  using iterator = pointer;
  using reverse_iterator = std::reverse_iterator<iterator>;
  static constexpr size_type extent = Extent;

  template <size_type E = Extent, std::enable_if_t<E == 0 || E == dynamic_extent, int> = 0>
  constexpr span() noexcept {}

  constexpr span(pointer first, size_type count) noexcept : data_(first), size_(count) {}

  /// A template, so that a literal 0 is a count.
  template <typename End, std::enable_if_t<std::is_pointer_v<End>, int> = 0>
  constexpr span(pointer first, End last) noexcept
      : span(first, static_cast<size_type>(last - first)) {}

  template <
      typename Container, typename = IfViewable<Container>,
      std::enable_if_t<Extent == dynamic_extent || Extent == detail::extent_of<Container>, int> = 0>
  constexpr span(Container&& container) noexcept
      : span(std::data(container), std::size(container)) {}

  template <
      typename Container, typename = IfViewable<Container>,
      std::enable_if_t<Extent != dynamic_extent && detail::extent_of<Container> == dynamic_extent,
                       int> = 0>
  constexpr explicit span(Container&& container) noexcept : span(std::data(container), Extent) {}

  constexpr size_type size() const noexcept { return Extent == dynamic_extent ? size_ : Extent; }
  constexpr size_type size_bytes() const noexcept { return size() * sizeof(ElementType); }
  [[nodiscard]] constexpr bool empty() const noexcept { return size() == 0; }

  constexpr pointer data() const noexcept { return data_; }
  constexpr reference operator[](size_type index) const noexcept { return data_[index]; }
  constexpr reference front() const noexcept { return data_[0]; }
  constexpr reference back() const noexcept { return data_[size() - 1]; }

  constexpr iterator begin() const noexcept { return data_; }
  constexpr iterator end() const noexcept { return data_ + size(); }
  constexpr reverse_iterator rbegin() const noexcept { return reverse_iterator(end()); }
  constexpr reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }

  constexpr span<ElementType> first(size_type count) const noexcept { return {data_, count}; }
  constexpr span<ElementType> last(size_type count) const noexcept {
    return {end() - count, count};
  }
  constexpr span<ElementType> subspan(size_type offset,
                                      size_type count = dynamic_extent) const noexcept {
    return {data_ + offset, count == dynamic_extent ? size() - offset : count};
  }

  template <size_type Count> constexpr span<ElementType, Count> first() const noexcept {
    return {data_, Count};
  }
  template <size_type Count> constexpr span<ElementType, Count> last() const noexcept {
    return {end() - Count, Count};
  }
  template <size_type Offset, size_type Count = dynamic_extent>
  constexpr auto subspan() const noexcept {
    constexpr size_type rest = Extent == dynamic_extent ? dynamic_extent : Extent - Offset;
    return span<ElementType, Count == dynamic_extent ? rest : Count>(subspan(Offset, Count));
  }

private:
  pointer data_ = nullptr;
  size_type size_ = 0;
};

template <typename T, typename EndOrSize> span(T*, EndOrSize) -> span<T>;
template <typename Container>
span(Container&&) -> span<detail::DataOf<Container>, detail::extent_of<Container>>;

template <typename T, std::size_t Extent> auto as_bytes(span<T, Extent> view) noexcept {
  return span<const std::byte, Extent == dynamic_extent ? Extent : Extent * sizeof(T)>(
      reinterpret_cast<const std::byte*>(view.data()), view.size_bytes());
}

template <typename T, std::size_t Extent> auto as_writable_bytes(span<T, Extent> view) noexcept {
  return span<std::byte, Extent == dynamic_extent ? Extent : Extent * sizeof(T)>(
      reinterpret_cast<std::byte*>(view.data()), view.size_bytes());
}

CLIFFLESS_END_SYCL
