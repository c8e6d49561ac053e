// sycl_ext_oneapi_sub_group_mask.
#pragma once

#include <sycl/marray.hpp>
#include <sycl/sub_group.hpp>

#include <climits>

#define SYCL_EXT_ONEAPI_SUB_GROUP_MASK 2

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi {

/// A bit for each place in a whole sub-group. In host code it has `max_bits`.
struct sub_group_mask {
  class reference {
  public:
    reference(const reference&) = default;
    reference& operator=(bool value) {
      mask_.set(index_, value);
      return *this;
    }
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
    reference& operator=(const reference& other) {
      mask_.set(index_, other);
      return *this;
    }
    operator bool() const { return mask_.test(index_); }
    bool operator~() const { return !*this; }
    reference& flip() { return *this = !*this; }

  private:
    friend sub_group_mask;
    reference(sub_group_mask& mask, std::size_t index) : mask_(mask), index_(index) {}

    sub_group_mask& mask_;
    std::size_t index_;
  };

  static constexpr std::size_t max_bits = 64;

  sub_group_mask() = default;
  sub_group_mask(unsigned long long bits) { assign(bits); }
  template <typename T, std::size_t N, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  sub_group_mask(const marray<T, N>& words) {
    insert_bits(words);
  }

  bool operator[](id<1> index) const { return test(index); }
  reference operator[](id<1> index) { return {*this, index[0]}; }
  bool test(id<1> index) const { return (bits_ & up(1, index[0])) != 0; }
  bool all() const { return bits_ == ones(size_); }
  bool any() const { return bits_ != 0; }
  bool none() const { return bits_ == 0; }
  std::uint32_t count() const { return static_cast<std::uint32_t>(__builtin_popcountll(bits_)); }
  std::uint32_t size() const { return size_; }
  id<1> find_low() const { return any() ? std::size_t(__builtin_ctzll(bits_)) : size_; }
  id<1> find_high() const { return any() ? std::size_t(63 - __builtin_clzll(bits_)) : size_; }

  template <typename T> void insert_bits(const T& source, id<1> position = 0) {
    constexpr std::size_t width = word_bits<T>();
    for (std::size_t i = 0; i < detail::Elements<T>::count; ++i) {
      const std::size_t first = position[0] + i * width;
      const Bits word = static_cast<Bits>(detail::element(source, i)) & ones(width);
      assign((bits_ & ~up(ones(width), first)) | up(word, first));
    }
  }

  template <typename T> void extract_bits(T& target, id<1> position = 0) const {
    constexpr std::size_t width = word_bits<T>();
    if constexpr (detail::Elements<T>::is_array) {
      for (std::size_t i = 0; i < target.size(); ++i)
        extract_bits(target[i], position[0] + i * width);
    } else {
      target = static_cast<T>(down(bits_, position[0]) & ones(width));
    }
  }

  void set() { bits_ = ones(size_); }
  void set(id<1> index, bool value = true) {
    assign((bits_ & ~up(1, index[0])) | up(value, index[0]));
  }
  void reset() { bits_ = 0; }
  void reset(id<1> index) { set(index, false); }
  void reset_low() { bits_ &= bits_ - 1; }
  void reset_high() { reset(find_high()); }
  void flip() { assign(~bits_); }
  void flip(id<1> index) { assign(bits_ ^ up(1, index[0])); }

  bool operator==(const sub_group_mask& other) const { return bits_ == other.bits_; }
  bool operator!=(const sub_group_mask& other) const { return bits_ != other.bits_; }

  sub_group_mask& operator&=(const sub_group_mask& other) { return assign(bits_ & other.bits_); }
  sub_group_mask& operator|=(const sub_group_mask& other) { return assign(bits_ | other.bits_); }
  sub_group_mask& operator^=(const sub_group_mask& other) { return assign(bits_ ^ other.bits_); }
  sub_group_mask& operator<<=(std::size_t shift) { return assign(up(bits_, shift)); }
  sub_group_mask& operator>>=(std::size_t shift) { return assign(down(bits_, shift)); }

  sub_group_mask operator~() const { return sub_group_mask(*this).assign(~bits_); }
  sub_group_mask operator<<(std::size_t shift) const { return sub_group_mask(*this) <<= shift; }
  sub_group_mask operator>>(std::size_t shift) const { return sub_group_mask(*this) >>= shift; }
  friend sub_group_mask operator&(sub_group_mask x, const sub_group_mask& y) { return x &= y; }
  friend sub_group_mask operator|(sub_group_mask x, const sub_group_mask& y) { return x |= y; }
  friend sub_group_mask operator^(sub_group_mask x, const sub_group_mask& y) { return x ^= y; }

private:
  using Bits = std::uint64_t;

  static Bits up(Bits bits, std::size_t shift) { return shift < max_bits ? bits << shift : 0; }
  static Bits down(Bits bits, std::size_t shift) { return shift < max_bits ? bits >> shift : 0; }
  static Bits ones(std::size_t count) { return up(1, count) - 1; }

  template <typename T> static constexpr std::size_t word_bits() {
    static_assert(std::is_integral_v<detail::ElementOf<T>>,
                  "a mask's bits travel in an integer, or in an marray of integers");
    return CHAR_BIT * sizeof(detail::ElementOf<T>);
  }

  sub_group_mask& assign(Bits bits) {
    bits_ = bits & ones(size_);
    return *this;
  }

  Bits bits_ = 0; ///< Zeros from size_ on.
  std::uint32_t size_ = __cliffless_on_device() ? __cliffless_sub_group_size() : max_bits;
};

template <typename Group>
std::enable_if_t<std::is_same_v<Group, sub_group>, sub_group_mask>
group_ballot(Group, bool predicate = true) {
  return __cliffless_sub_group_ballot(predicate);
}

} // namespace ext::oneapi
CLIFFLESS_END_SYCL
