// Variables in local memory that a kernel declares itself. Each call in the kernel makes one.
#pragma once

#include <sycl/group.hpp>
#include <sycl/multi_ptr.hpp>

#include <new>

#define SYCL_EXT_ONEAPI_LOCAL_MEMORY 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi {

template <typename T, int Dimensions>
multi_ptr<T, access::address_space::local_space, access::decorated::legacy>
group_local_memory_for_overwrite(const group<Dimensions>&) {
  static_assert(std::is_trivially_destructible_v<T>, "nothing destroys what is in local memory");
  static_assert(alignof(T) <= 128, "local memory is aligned to at most 128 bytes");
  T* object = static_cast<T*>(__cliffless_group_variable(sizeof(T), alignof(T)));
  return object;
}

/// One work-item constructs the variable, and the others wait for it.
template <typename T, int Dimensions, typename... Arguments>
multi_ptr<T, access::address_space::local_space, access::decorated::legacy>
group_local_memory(const group<Dimensions>& work_group, Arguments&&... arguments) {
  const auto object = oneapi::group_local_memory_for_overwrite<T>(work_group);
  if (work_group.leader()) ::new (object.get()) T{std::forward<Arguments>(arguments)...};
  __cliffless_group_barrier();
  return object;
}

} // namespace ext::oneapi
CLIFFLESS_END_SYCL
