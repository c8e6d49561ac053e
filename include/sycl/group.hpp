#pragma once

#include <sycl/device_event.hpp>
#include <sycl/h_item.hpp>
#include <sycl/memory_model.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// Calls `visit` with each id in `extent`, in row-major order.
template <int Dimension = 0, int Dimensions, typename Visit>
void for_each_id(const range<Dimensions>& extent, const Visit& visit, id<Dimensions> index = {}) {
  if constexpr (Dimension == Dimensions) {
    visit(index);
  } else {
    for (index[Dimension] = 0; index[Dimension] < extent[Dimension]; ++index[Dimension])
      for_each_id<Dimension + 1>(extent, visit, index);
  }
}

} // namespace detail

/// The tag keeps a `SYCL_EXTERNAL` function that was built for a smaller `group` from linking.
template <int Dimensions = 1> class [[gnu::abi_tag("ids")]] group : public detail::GroupCopies {
public:
  using id_type = id<Dimensions>;
  using range_type = range<Dimensions>;
  using linear_id_type = std::size_t;
  static constexpr int dimensions = Dimensions;
  static constexpr memory_scope fence_scope = memory_scope::work_group;

  group() = delete;

  id_type get_group_id() const noexcept { return id_; }
  id_type get_local_id() const noexcept {
    return detail::from_axes<id_type, __cliffless_local_id>();
  }
  range_type get_group_range() const noexcept { return group_range_; }
  range_type get_local_range() const noexcept { return local_range_; }
  range_type get_max_local_range() const noexcept { return local_range_; }

  std::size_t get_group_id(int dimension) const noexcept { return get_group_id()[dimension]; }
  std::size_t operator[](int dimension) const noexcept { return get_group_id()[dimension]; }
  std::size_t get_local_id(int dimension) const noexcept { return get_local_id()[dimension]; }
  std::size_t get_group_range(int dimension) const noexcept { return get_group_range()[dimension]; }
  std::size_t get_local_range(int dimension) const noexcept { return local_range_[dimension]; }

  std::size_t get_group_linear_id() const noexcept {
    return detail::linearize(get_group_id(), get_group_range());
  }
  std::size_t get_local_linear_id() const noexcept {
    return detail::linearize(get_local_id(), local_range_);
  }
  std::size_t get_group_linear_range() const noexcept { return get_group_range().size(); }
  std::size_t get_local_linear_range() const noexcept { return local_range_.size(); }

  bool leader() const noexcept { return get_local_linear_id() == 0; }

  // The spellings of SYCL 1.2.1.
  id_type get_id() const noexcept { return get_group_id(); }
  std::size_t get_id(int dimension) const noexcept { return get_group_id(dimension); }
  std::size_t get_linear_id() const noexcept { return get_group_linear_id(); }
  range_type get_global_range() const noexcept { return get_group_range() * local_range_; }
  std::size_t get_global_range(int dimension) const noexcept {
    return get_global_range()[dimension];
  }
  template <access_mode = access_mode::read_write>
  void mem_fence(access::fence_space = access::fence_space::global_and_local) const noexcept {
    atomic_fence(memory_order::acq_rel, fence_scope);
  }

  // In a hierarchical kernel one real work-item plays the whole group, so these are plain loops.

  template <typename Function>
  void parallel_for_work_item(const Function& function) const noexcept {
    detail::for_each_id(local_range_, [&](const id_type& index) {
      function(work_item(index, local_range_, index));
    });
  }

  template <typename Function>
  void parallel_for_work_item(range_type logical_range, const Function& function) const noexcept {
    detail::for_each_id(logical_range, [&](const id_type& index) {
      function(work_item(index, logical_range, index % local_range_));
    });
  }

  friend bool operator==(const group& a, const group& b) noexcept {
    return a.id_ == b.id_ && a.group_range_ == b.group_range_ && a.local_range_ == b.local_range_;
  }
  friend bool operator!=(const group& a, const group& b) noexcept { return !(a == b); }

private:
  friend detail::Factory;

  explicit group(const range_type& local_range) noexcept : local_range_(local_range) {}

  h_item<Dimensions> work_item(const id_type& logical, const range_type& logical_range,
                               const id_type& physical) const noexcept {
    using detail::Factory;
    using Item = item<Dimensions, false>;
    return Factory::make<h_item<Dimensions>>(
        Factory::make<Item>(get_group_id() * local_range_ + physical, get_global_range()),
        Factory::make<Item>(logical, logical_range), Factory::make<Item>(physical, local_range_));
  }

  /// As the program asked for it. The device's differs in a hierarchical kernel.
  range_type local_range_;
  // They are kept, so that a copy has them outside its kernel too.
  id_type id_ = detail::from_axes<id_type, __cliffless_group_id>();
  range_type group_range_ = detail::from_axes<range_type, __cliffless_global_range>() /
                            detail::from_axes<range_type, __cliffless_local_range>();
};

CLIFFLESS_END_SYCL
