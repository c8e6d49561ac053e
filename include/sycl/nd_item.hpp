#pragma once

#include <sycl/group.hpp>
#include <sycl/nd_range.hpp>
#include <sycl/sub_group.hpp>

CLIFFLESS_BEGIN_SYCL

template <int Dimensions = 1> class nd_item : public detail::GroupCopies {
  using Id = id<Dimensions>;
  using Range = range<Dimensions>;

public:
  static constexpr int dimensions = Dimensions;

  nd_item() = delete;

  Id get_global_id() const noexcept { return position() + offset_; }
  Id get_local_id() const noexcept { return detail::from_axes<Id, __cliffless_local_id>(); }
  Range get_global_range() const noexcept {
    return detail::from_axes<Range, __cliffless_global_range>();
  }
  Range get_local_range() const noexcept {
    return detail::from_axes<Range, __cliffless_local_range>();
  }
  Range get_group_range() const noexcept { return get_global_range() / get_local_range(); }

  std::size_t get_global_id(int dimension) const noexcept {
    return position()[dimension] + offset_[dimension];
  }
  std::size_t get_local_id(int dimension) const noexcept { return get_local_id()[dimension]; }
  std::size_t get_group(int dimension) const noexcept { return group_id()[dimension]; }
  std::size_t get_global_range(int dimension) const noexcept {
    return get_global_range()[dimension];
  }
  std::size_t get_local_range(int dimension) const noexcept { return get_local_range()[dimension]; }
  std::size_t get_group_range(int dimension) const noexcept { return get_group_range()[dimension]; }

  std::size_t get_global_linear_id() const noexcept {
    return detail::linearize(position(), get_global_range());
  }
  std::size_t get_local_linear_id() const noexcept {
    return detail::linearize(get_local_id(), get_local_range());
  }
  std::size_t get_group_linear_id() const noexcept {
    return detail::linearize(group_id(), get_group_range());
  }

  group<Dimensions> get_group() const noexcept {
    return detail::Factory::make<group<Dimensions>>(get_local_range());
  }
  sub_group get_sub_group() const noexcept { return detail::this_sub_group(); }
  Id get_offset() const noexcept { return offset_; }
  nd_range<Dimensions> get_nd_range() const noexcept {
    return {get_global_range(), get_local_range(), offset_};
  }

  // The spellings of SYCL 1.2.1.
  void barrier(access::fence_space = access::fence_space::global_and_local) const noexcept {
    __cliffless_group_barrier();
  }
  template <access_mode = access_mode::read_write>
  void mem_fence(access::fence_space = access::fence_space::global_and_local) const noexcept {
    atomic_fence(memory_order::acq_rel, memory_scope::work_group);
  }

  /// A work-item sees one nd_item only.
  friend bool operator==(const nd_item&, const nd_item&) noexcept { return true; }
  friend bool operator!=(const nd_item&, const nd_item&) noexcept { return false; }

private:
  friend detail::Factory;

  explicit nd_item(const Id& offset) noexcept : offset_(offset) {}

  static Id position() noexcept { return detail::from_axes<Id, __cliffless_global_id>(); }
  static Id group_id() noexcept { return detail::from_axes<Id, __cliffless_group_id>(); }

  Id offset_;
};

CLIFFLESS_END_SYCL
