// sycl_ext_oneapi_work_group_static.
#pragma once

#include <cliffless/kernel_variables.hpp>
#include <sycl/detail/config.hpp>

#define SYCL_EXT_ONEAPI_WORK_GROUP_STATIC 1

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::experimental {

/// A variable that each work-group has in its local memory. In a block it is implicitly static.
template <typename T> class work_group_static final {
  static_assert(std::is_trivially_default_constructible_v<T> && std::is_trivially_destructible_v<T>,
                "nothing constructs or destroys a work_group_static");
  static_assert(alignof(T) <= 128, "local memory is aligned to at most 128 bytes");

public:
  work_group_static() = default;
  work_group_static(const work_group_static&) = delete;
  work_group_static& operator=(const work_group_static&) = delete;

  operator T&() const noexcept { return storage_.value; }
  T* operator&() const noexcept { return __builtin_addressof(storage_.value); }

  template <typename U = T, std::enable_if_t<!std::is_array_v<U>, int> = 0>
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  const work_group_static& operator=(const T& value) const noexcept {
    storage_.value = value;
    return *this;
  }

private:
  mutable cliffless::GroupStatic<T> storage_;
};

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL
