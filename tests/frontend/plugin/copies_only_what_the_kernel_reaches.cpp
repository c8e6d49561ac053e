// RUN: %host -O0 %s | %images | FileCheck %s --implicit-check-not=host_only --implicit-check-not=777
// RUN: %host -O2 -flto %s | %images | FileCheck %s --implicit-check-not=host_only
// RUN: %host -O0 %s | FileCheck %s --check-prefix=HOST --implicit-check-not=@_Z8run_item \
// RUN:   --implicit-check-not=_Z4pick --implicit-check-not=__cliffless_kernel
#include "launch.hpp"

constexpr int primes[] = {2, 3, 5, 7};
constexpr const int* tables[] = {primes, primes + 2};
constexpr int unused[] = {777, 778};

inline int pick(std::size_t i) { return tables[i % 2][i / 2]; }
int host_only(int i) { return unused[i]; }

void test(int* out) {
  // CHECK: image copies_only_what_the_kernel_reaches.cpp:[[@LINE+1]] group=any sub_group=0 aspects=0
  launch([=] { *out = pick(__cliffless_global_id(0)); });
}

// CHECK-DAG: internal constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
// CHECK-DAG: internal constant [2 x ptr]
// CHECK: define void @cliffless.item(ptr %0, ptr %1)
// CHECK-COUNT-2: define internal void
// CHECK: call i64 @__cliffless_global_id(i32 noundef 0)
// CHECK-DAG: "cliffless.state_size", i32 0
// CHECK-DAG: "cliffless.contract", i32 1

// HOST: ret ptr @cliffless.image
