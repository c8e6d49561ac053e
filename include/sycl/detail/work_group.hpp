// The work-group as the device runs it, whatever its dimensions.
#pragma once

#include <cliffless/intrinsics.hpp>
#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL
namespace detail {

/// No device has larger work-groups. It sizes `private_memory` and the algorithms' scratch memory.
inline constexpr std::size_t max_work_group_size = 1024;

inline std::size_t local_linear_id() noexcept {
  return (__cliffless_local_id(2) * __cliffless_local_range(1) + __cliffless_local_id(1)) *
             __cliffless_local_range(0) +
         __cliffless_local_id(0);
}

inline std::size_t local_linear_range() noexcept {
  return __cliffless_local_range(2) * __cliffless_local_range(1) * __cliffless_local_range(0);
}

} // namespace detail
CLIFFLESS_END_SYCL
