// RUN: %cxx -Wno-error -fno-caret-diagnostics -S -o /dev/null %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning
// RUN: %refuse -w -DBROKEN %s 2>&1 | FileCheck %s --check-prefix=BROKEN --implicit-check-not=error:
// RUN: %refuse -w -DNEW %s 2>&1 | FileCheck %s --check-prefix=NEW --implicit-check-not=error:
#include "launch.hpp"

// CHECK: :[[@LINE+1]]:{{.*}} warning: comparison of integers of different signs
inline bool on_both_sides(int x, unsigned y) { return x < y; }

static int for_the_host(int x) { return x; }

int helper(int x) {
#ifndef __SYCL_DEVICE_ONLY__
  return for_the_host(x);
#elif defined(BROKEN)
  // BROKEN: :[[@LINE+2]]:{{.*}} error: use of undeclared identifier '__spirv_Magic'
  // BROKEN: error: the pass for kernels, which defines __SYCL_DEVICE_ONLY__, has failed
  return __spirv_Magic(x);
#elif defined(NEW)
  // NEW: :[[@LINE+1]]:{{.*}} error: a kernel cannot allocate or free memory
  return *new int(x);
#else
  // CHECK: :[[@LINE+1]]:{{.*}} warning: implicit conversion
  return 1.5;
#endif
}

void test(int* out) {
  launch([=] { *out = helper(*out); });
}
