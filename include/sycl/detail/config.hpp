// What every SYCL header starts from.
//
// The API lives in `cliffless_v1::sycl`, and `cliffless_v1` is inline. So a program can reopen
// `namespace sycl` to specialise a trait, and can also write `namespace sycl = cl::sycl;`, which
// would clash with a namespace `sycl` declared directly in the global one.
#pragma once

#if __cplusplus < 201703L
#error "SYCL 2020 needs C++17 or later"
#endif

#include <cstddef>
#include <cstdint>
#include <type_traits>

inline namespace cliffless_v1 {
namespace sycl {}
} // namespace cliffless_v1

/// Lets kernels in other files and libraries call a function.
#define SYCL_EXTERNAL __attribute__((annotate("sycl::external")))

// Each header puts its declarations between these two.
#define CLIFFLESS_BEGIN_SYCL                                                                       \
  inline namespace cliffless_v1 {                                                                  \
  namespace sycl {
#define CLIFFLESS_END_SYCL                                                                         \
  }                                                                                                \
  }
