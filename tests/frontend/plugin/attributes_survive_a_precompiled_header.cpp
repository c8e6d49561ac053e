// RUN: %cxx -x c++-header %s -o %t.pch
// RUN: %host -include-pch %t.pch %s | %images | FileCheck %s
#ifndef HEADER
#define HEADER
#include "launch.hpp"

template <unsigned Size> void run() {
  launch([]() [[sycl::reqd_sub_group_size(Size)]] {});
}
#elif !defined(__clang_analyzer__)
// CHECK-DAG: sub_group=8
// CHECK-DAG: sub_group=16
template void run<8>();
template void run<16>();
#endif
