#pragma once

#include <sycl/device_event.hpp>
#include <sycl/h_item.hpp>
#include <sycl/memory_model.hpp>

CLIFFLESS_BEGIN_SYCL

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

  template <typename Function>
  void parallel_for_work_item(const Function& function) const noexcept {
    __cliffless_enter_work_items();
    run_work_items<true>(local_range_, function);
    __cliffless_leave_work_items();
  }

  template <typename Function>
  void parallel_for_work_item(range_type logical_range, const Function& function) const noexcept {
    __cliffless_enter_work_items();
    run_work_items<false>(logical_range, function);
    __cliffless_leave_work_items();
  }

  friend bool operator==(const group& a, const group& b) noexcept {
    return a.id_ == b.id_ && a.group_range_ == b.group_range_ && a.local_range_ == b.local_range_;
  }
  friend bool operator!=(const group& a, const group& b) noexcept { return !(a == b); }

private:
  friend detail::Factory;

  explicit group(const range_type& local_range) noexcept : local_range_(local_range) {}

  /// Loops over the calling thread's work-items in row-major order. It has one of the physical ones
  /// if groups are spread, and otherwise all. All threads go round equally often.
  template <bool IsPhysical, int Dimension = 0, typename Function>
  void run_work_items(const range_type& extent, const Function& function, id_type logical = {},
                      id_type physical = {}) const {
    if constexpr (Dimension == Dimensions) {
      function(work_item(logical, extent, physical));
    } else {
      const bool spreads = __cliffless_spreads_groups();
      const std::size_t first = __cliffless_thread_id(Dimensions - 1 - Dimension),
                        size = local_range_[Dimension], end = extent[Dimension],
                        step = spreads ? size : 1,
                        rounds = IsPhysical ? (spreads ? 1 : size) : (end + step - 1) / step;
      for (std::size_t round = 0; round < rounds; ++round) {
        const std::size_t index = logical[Dimension] = first + round * step;
        physical[Dimension] = IsPhysical ? index : spreads ? first : index % size;
        if (IsPhysical || !spreads || index < end)
          run_work_items<IsPhysical, Dimension + 1>(extent, function, logical, physical);
      }
    }
  }

  h_item<Dimensions> work_item(const id_type& logical, const range_type& logical_range,
                               const id_type& physical) const noexcept {
    using detail::Factory;
    using Item = item<Dimensions, false>;
    return Factory::make<h_item<Dimensions>>(
        Factory::make<Item>(get_group_id() * local_range_ + physical, get_global_range()),
        Factory::make<Item>(logical, logical_range), Factory::make<Item>(physical, local_range_));
  }

  /// As the program asked for it. The intrinsics' differs in a hierarchical kernel.
  range_type local_range_;
  // They are kept, so that a copy has them outside its kernel too.
  id_type id_ = detail::from_axes<id_type, __cliffless_group_id>();
  range_type group_range_ = detail::from_axes<range_type, __cliffless_global_range>() /
                            detail::from_axes<range_type, __cliffless_local_range>();
};

CLIFFLESS_END_SYCL
