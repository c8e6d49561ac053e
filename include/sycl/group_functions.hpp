#pragma once

#include <sycl/detail/collectives.hpp>

CLIFFLESS_BEGIN_SYCL

template <typename T> struct is_group : std::false_type {};
template <int Dimensions> struct is_group<group<Dimensions>> : std::true_type {};
template <> struct is_group<sub_group> : std::true_type {};
template <typename T> inline constexpr bool is_group_v = is_group<T>::value;

namespace detail {
template <typename Group, typename Result>
using IfGroup = std::enable_if_t<is_group_v<Group>, Result>;
} // namespace detail

template <typename Group>
detail::IfGroup<Group, void> group_barrier(Group,
                                           memory_scope scope = Group::fence_scope) noexcept {
  const bool wider = scope > Group::fence_scope;
  if (wider) atomic_fence(memory_order::release, scope);
  if constexpr (std::is_same_v<Group, sub_group>)
    __cliffless_sub_group_barrier();
  else
    __cliffless_group_barrier();
  if (wider) atomic_fence(memory_order::acquire, scope);
}

template <typename Group, typename T>
detail::IfGroup<Group, T>
group_broadcast(Group g, CLIFFLESS_MAYBE_UNSET T x,
                typename Group::linear_id_type local_linear_id = 0) noexcept {
  return detail::broadcast(g, x, local_linear_id);
}

template <typename Group, typename T>
detail::IfGroup<Group, T> group_broadcast(Group g, CLIFFLESS_MAYBE_UNSET T x,
                                          typename Group::id_type local_id) noexcept {
  return detail::broadcast(g, x, detail::linearize(local_id, g.get_local_range()));
}

CLIFFLESS_END_SYCL
