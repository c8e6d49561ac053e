// RUN: %cxx -O0 -c -o /dev/null %s
// RUN: %cxx -O2 -c -o /dev/null %s
#include "launch.hpp"

#if defined(__SYCL_DEVICE_ONLY__) && !defined(__OPTIMIZE__)
#error "a library would choose its code for unoptimised kernels"
#endif

void test(int* out) {
  launch([=] { *out = 1; });
}
