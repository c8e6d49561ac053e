// Copies between global and local memory by a whole work-group.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/index_array.hpp>
#include <sycl/detail/work_group.hpp>

CLIFFLESS_BEGIN_SYCL

/// Each work-item does its share of a copy at once, so to wait is to meet at a barrier.
class device_event {
public:
  void wait() noexcept { __cliffless_group_barrier(); }

private:
  friend detail::Factory;
  explicit device_event() = default;
};

namespace detail {

/// The members that `group` and `nd_item` have in common.
class GroupCopies {
public:
  template <typename To, typename From, access::decorated ToKind, access::decorated FromKind>
  device_event async_work_group_copy(multi_ptr<To, addrspace_local, ToKind> to,
                                     multi_ptr<From, addrspace_global, FromKind> from,
                                     std::size_t count,
                                     std::size_t from_stride = 1) const noexcept {
    return copy<To>(to.get_raw(), 1, from.get_raw(), from_stride, count);
  }

  template <typename To, typename From, access::decorated ToKind, access::decorated FromKind>
  device_event async_work_group_copy(multi_ptr<To, addrspace_global, ToKind> to,
                                     multi_ptr<From, addrspace_local, FromKind> from,
                                     std::size_t count, std::size_t to_stride = 1) const noexcept {
    return copy<To>(to.get_raw(), to_stride, from.get_raw(), 1, count);
  }

  template <typename... Events> void wait_for(Events...) const noexcept {
    static_assert((std::is_same_v<Events, device_event> && ...), "wait_for takes device events");
    __cliffless_group_barrier();
  }

private:
  template <typename T>
  static device_event copy(T* to, std::size_t to_stride, const T* from, std::size_t from_stride,
                           std::size_t count) noexcept {
    for (std::size_t i = local_linear_id(); i < count; i += local_linear_range())
      to[i * to_stride] = from[i * from_stride];
    return Factory::make<device_event>();
  }
};

} // namespace detail
CLIFFLESS_END_SYCL
