#pragma once

#include <sycl/range.hpp>

#include <iterator>
#include <utility>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// Walks, in row-major order, a box of elements that lies in a larger array.
template <typename T, int Dimensions> class BoxIterator {
public:
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = T*;
  using reference = T&;

  BoxIterator() = default;
  BoxIterator(T* first, const range<Dimensions>& box, const range<Dimensions>& array,
              difference_type position)
      : first_(first), box_(box), array_(array), position_(position) {}
  template <typename U,
            std::enable_if_t<std::is_same_v<const U, T> && !std::is_const_v<U>, int> = 0>
  BoxIterator(const BoxIterator<U, Dimensions>& other)
      : BoxIterator(other.first_, other.box_, other.array_, other.position_) {}

  T& operator*() const { return (*this)[0]; }
  T* operator->() const { return &(*this)[0]; }

  T& operator[](difference_type distance) const {
    auto rest = static_cast<std::size_t>(position_ + distance);
    if (box_ == array_) return first_[rest];
    std::size_t index = 0, pitch = 1;
    for (int d = Dimensions - 1; d > 0; --d) {
      index += rest % box_[d] * pitch;
      rest /= box_[d];
      pitch *= array_[d];
    }
    return first_[index + rest * pitch];
  }

#define CLIFFLESS_ITERATOR_STEP(op)                                                                \
  BoxIterator& operator op## = (difference_type distance) {                                        \
    position_ op## = distance;                                                                     \
    return *this;                                                                                  \
  }                                                                                                \
  BoxIterator& operator op##op() { return *this op## = 1; }                                        \
  BoxIterator operator op##op(int) { return std::exchange(*this, *this op 1); }                    \
  friend BoxIterator operator op(BoxIterator from, difference_type distance) {                     \
    return from op## = distance;                                                                   \
  }
#define CLIFFLESS_ITERATOR_RELATION(Result, op)                                                    \
  friend Result operator op(const BoxIterator& lhs, const BoxIterator& rhs) {                      \
    return lhs.position_ op rhs.position_;                                                         \
  }

  CLIFFLESS_ITERATOR_STEP(+)
  CLIFFLESS_ITERATOR_STEP(-)
  CLIFFLESS_ITERATOR_RELATION(difference_type, -)
  CLIFFLESS_ITERATOR_RELATION(bool, ==)
  CLIFFLESS_ITERATOR_RELATION(bool, !=)
  CLIFFLESS_ITERATOR_RELATION(bool, <)
  CLIFFLESS_ITERATOR_RELATION(bool, >)
  CLIFFLESS_ITERATOR_RELATION(bool, <=)
  CLIFFLESS_ITERATOR_RELATION(bool, >=)

#undef CLIFFLESS_ITERATOR_STEP
#undef CLIFFLESS_ITERATOR_RELATION

  friend BoxIterator operator+(difference_type distance, BoxIterator from) {
    return from += distance;
  }

private:
  template <typename, int> friend class BoxIterator;

  T* first_ = nullptr;
  range<Dimensions> box_, array_;
  difference_type position_ = 0;
};

} // namespace detail
CLIFFLESS_END_SYCL
