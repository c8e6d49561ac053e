#pragma once

#include <sycl/half.hpp>

#include <cstdio>

CLIFFLESS_BEGIN_SYCL
namespace ext::oneapi::experimental {

/// The C library's printf, which also takes a `half` for a `float`.
template <typename... Values> int printf(const char* format, Values... values) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#pragma GCC diagnostic ignored "-Wformat-security"
  return std::printf(
      format,
      static_cast<std::conditional_t<std::is_same_v<Values, half>, float, Values>>(values)...);
#pragma GCC diagnostic pop
}

} // namespace ext::oneapi::experimental
CLIFFLESS_END_SYCL
