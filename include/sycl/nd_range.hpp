#pragma once

#include <sycl/id.hpp>

CLIFFLESS_BEGIN_SYCL

template <int Dimensions = 1> class nd_range {
public:
  static constexpr int dimensions = Dimensions;

  nd_range() = default;
  nd_range(range<Dimensions> global_size, range<Dimensions> local_size,
           id<Dimensions> offset = {}) noexcept
      : global_(global_size), local_(local_size), offset_(offset) {}

  range<Dimensions> get_global_range() const noexcept { return global_; }
  range<Dimensions> get_local_range() const noexcept { return local_; }
  range<Dimensions> get_group_range() const noexcept {
    range<Dimensions> groups;
    for (int d = 0; d < Dimensions; ++d) groups[d] = local_[d] == 0 ? 0 : global_[d] / local_[d];
    return groups;
  }
  id<Dimensions> get_offset() const noexcept { return offset_; }

  friend bool operator==(const nd_range& lhs, const nd_range& rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.local_ == rhs.local_ && lhs.offset_ == rhs.offset_;
  }
  friend bool operator!=(const nd_range& lhs, const nd_range& rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  range<Dimensions> global_;
  range<Dimensions> local_;
  id<Dimensions> offset_;
};

CLIFFLESS_END_SYCL
