#pragma once

#include <sycl/detail/config.hpp>

CLIFFLESS_BEGIN_SYCL

/// The empty pack lets it yield to a library's own bit_cast, where a lookup finds both.
template <typename To, typename From, typename... None>
constexpr std::enable_if_t<sizeof...(None) == 0 && sizeof(To) == sizeof(From) &&
                               std::is_trivially_copyable_v<To> &&
                               std::is_trivially_copyable_v<From>,
                           To>
bit_cast(const From& from, None...) noexcept {
  return __builtin_bit_cast(To, from);
}

CLIFFLESS_END_SYCL
