#pragma once

#include <sycl/id.hpp>

CLIFFLESS_BEGIN_SYCL

template <int Dimensions, bool WithOffset> class item {
public:
  static constexpr int dimensions = Dimensions;

  item() = delete;

  id<Dimensions> get_id() const noexcept { return id_; }
  std::size_t get_id(int dimension) const noexcept { return id_[dimension]; }
  std::size_t operator[](int dimension) const noexcept { return id_[dimension]; }
  range<Dimensions> get_range() const noexcept { return range_; }
  std::size_t get_range(int dimension) const noexcept { return range_[dimension]; }

  template <bool Offset = WithOffset, typename = std::enable_if_t<Offset>>
  id<Dimensions> get_offset() const noexcept {
    return offset_;
  }

  std::size_t get_linear_id() const noexcept { return detail::linearize(id_ - offset_, range_); }

  template <bool Offset, typename = std::enable_if_t<Offset && !WithOffset>>
  operator item<Dimensions, Offset>() const noexcept {
    return detail::Factory::make<item<Dimensions, true>>(id_, range_);
  }
  operator detail::SizeIfLinear<Dimensions>() const noexcept { return id_[0]; }

  template <bool Offset> bool operator==(const item<Dimensions, Offset>& other) const noexcept {
    return id_ == other.id_ && range_ == other.range_ && offset_ == other.offset_;
  }
  template <bool Offset> bool operator!=(const item<Dimensions, Offset>& other) const noexcept {
    return !(*this == other);
  }

private:
  friend detail::Factory;
  friend item<Dimensions, !WithOffset>;

  item(const id<Dimensions>& index, const range<Dimensions>& extent,
       const id<Dimensions>& offset = {}) noexcept
      : id_(index), range_(extent), offset_(offset) {}

  id<Dimensions> id_; ///< Includes the offset.
  range<Dimensions> range_;
  id<Dimensions> offset_;
};

CLIFFLESS_END_SYCL
