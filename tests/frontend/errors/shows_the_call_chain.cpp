// RUN: %refuse %s 2>&1 | FileCheck %s
#include "launch.hpp"

inline int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

template <typename T> T checked(T x) { return x < 0 ? throw x : x; }

inline int helper(int x) { return checked(x); }

void test(int* p) {
  launch([=] { *p = helper(*p); });
  launch([=] { *p = fibonacci(*p); });
}

// CHECK: shows_the_call_chain.cpp:6:{{[0-9]+}}: error: a kernel cannot throw an exception
// CHECK-NEXT: in 'checked' at shows_the_call_chain.cpp:6
// CHECK-NEXT: called from 'helper' at shows_the_call_chain.cpp:8
// CHECK-NEXT: called from the kernel at shows_the_call_chain.cpp:11
// CHECK-NEXT: :4:{{[0-9]+}}: error: a kernel cannot call 'fibonacci(int)' recursively
// CHECK-NEXT: in 'fibonacci' at shows_the_call_chain.cpp:4
// CHECK-NEXT: called from the kernel at shows_the_call_chain.cpp:12
// CHECK-NOT: {{.}}
