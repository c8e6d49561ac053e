// RUN: %refuse %s 2>&1 | FileCheck %s
#include "launch.hpp"

inline int meet(int n) { return __cliffless_group_barrier(), n < 2 ? n : meet(n - 1) + meet(0); }

template <typename T> T checked(T x) { return x < 0 ? *new T(x) : x; }

inline int helper(int x) { return checked(x); }

void test(int* p) {
  launch([=] { *p = helper(*p); });
  launch([=] { *p = meet(*p); });
}

// CHECK: shows_the_call_chain.cpp:6:{{[0-9]+}}: error: a kernel cannot allocate or free memory
// CHECK-NEXT: in 'checked' at shows_the_call_chain.cpp:6
// CHECK-NEXT: called from 'helper' at shows_the_call_chain.cpp:8
// CHECK-NEXT: called from the kernel at shows_the_call_chain.cpp:11
// CHECK-NEXT: :4:{{[0-9]+}}: error: a kernel cannot call a group function from a recursive function
// CHECK-NEXT: in 'meet' at shows_the_call_chain.cpp:4
// CHECK-NEXT: called from the kernel at shows_the_call_chain.cpp:12
// CHECK-NOT: {{.}}
