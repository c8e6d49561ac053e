#pragma once

#include <sycl/detail/work_group.hpp>
#include <sycl/id.hpp>
#include <sycl/memory_model.hpp>

CLIFFLESS_BEGIN_SYCL

namespace ext::oneapi {
struct sub_group_mask;
} // namespace ext::oneapi

class sub_group {
public:
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = std::uint32_t;
  using mask_type = ext::oneapi::sub_group_mask;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = memory_scope::sub_group;

  sub_group() = delete;

  id<1> get_group_id() const noexcept { return get_group_linear_id(); }
  id<1> get_local_id() const noexcept { return get_local_linear_id(); }
  range<1> get_group_range() const noexcept { return get_group_linear_range(); }
  range<1> get_local_range() const noexcept { return get_local_linear_range(); }
  range<1> get_max_local_range() const noexcept { return __cliffless_sub_group_size(); }

  std::uint32_t get_group_linear_id() const noexcept {
    return static_cast<std::uint32_t>(detail::local_linear_id()) / __cliffless_sub_group_size();
  }
  std::uint32_t get_local_linear_id() const noexcept { return __cliffless_sub_group_lane(); }

  std::uint32_t get_group_linear_range() const noexcept {
    const std::uint32_t size = __cliffless_sub_group_size();
    return (work_items() + size - 1) / size;
  }

  std::uint32_t get_local_linear_range() const noexcept {
    const std::uint32_t size = __cliffless_sub_group_size(), rest = work_items() % size;
    // The first test makes the result a constant when all sub-groups are whole.
    return rest != 0 && get_group_linear_id() == work_items() / size ? rest : size;
  }

  bool leader() const noexcept { return get_local_linear_id() == 0; }

  /// A work-item sees one sub-group only.
  friend bool operator==(const sub_group&, const sub_group&) noexcept { return true; }
  friend bool operator!=(const sub_group&, const sub_group&) noexcept { return false; }

private:
  friend detail::Factory;
  explicit sub_group(detail::Factory) noexcept {}

  static std::uint32_t work_items() noexcept {
    return static_cast<std::uint32_t>(detail::local_linear_range());
  }
};

namespace detail {
inline sub_group this_sub_group() noexcept { return Factory::make<sub_group>(Factory()); }
} // namespace detail

CLIFFLESS_END_SYCL
