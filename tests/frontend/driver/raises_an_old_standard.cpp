// RUN: %cxx -std=c++14 -E -P %s 2>&1 | FileCheck %s -DOLD=c++14 -DNEW=c++17
// RUN: %cxx --std gnu++11 -E -P %s 2>&1 | FileCheck %s -DOLD=gnu++11 -DNEW=gnu++17
// CHECK: note: SYCL 2020 needs C++17: using -std=[[NEW]] for -std=[[OLD]]
// CHECK: standard = 201703L

// RUN: %cxx -std=c++11 -std=c++20 -E -P %s 2>&1 | FileCheck %s --check-prefix=LAST
// LAST-NOT: note
// LAST: standard = 202002L
long standard = __cplusplus;
