// RUN: %host -O2 %s | %images | FileCheck %s --implicit-check-not=alloca
// RUN: %host -fkernel-recursion-depth=5000 %s | %images | FileCheck %s --check-prefix=DEEP
// RUN: %refuse -fkernel-recursion-depth=1 %s 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: -fkernel-recursion-depth takes a number from 2 to 1048576, not '1'
#include "launch.hpp"

inline int height(const int* tree, int node) {
  return node < 0 ? 0 : height(tree, tree[2 * node]) | (height(tree, tree[2 * node + 1]) + 1);
}

inline int gcd(int x, int y) { return y == 0 ? x : gcd(y, x % y); }

inline int power(int x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }

inline void scatter(int* from, int n) {
  int own[100];
  own[*from] = n;
  if (n > 0) scatter(own, n - 1), scatter(own + 1, n - 1);
  *from = own[n];
}

void test(int* p) {
  // A frame has one live value and the place to resume. The tree is the same in all calls.
  // CHECK: c"recursion is at most 256 calls deep
  // CHECK: define void @cliffless.item
  // CHECK-COUNT-2: alloca [256 x i32]
  // DEEP: c"recursion is at most 5000 calls deep
  // DEEP: alloca [5000 x i32]
  launch([=] { *p = height(p, *p); });

  // Tail calls need no stack, nor does a recursion that constants end.
  // CHECK: define void @cliffless.item
  launch([=] { *p = gcd(p[0], p[1]) + power(*p, 2); });

  // Large frames get fewer calls.
  // CHECK: c"recursion is at most 39 calls deep
  // CHECK-DAG: alloca [39 x [400 x i8]]
  // CHECK-DAG: alloca [39 x ptr]
  // CHECK-DAG: alloca [39 x i32]
  // CHECK-DAG: alloca [39 x i32]
  launch([=] { scatter(p, p[1]); });
}
