// REQUIRES: gdb
// The host's own optimisation must not matter.
// RUN: cliffless++ -g -O2 -c -DLIBRARY %s -o %t.o
// RUN: cliffless++ -g -O2 %s %t.o -o %t
// RUN: sed -n 's|^ *// GDB: ||p' %s > %t.gdb
// RUN: env CLIFFLESS_DEBUG=1 %gdb -x %t.gdb %t | FileCheck %s
#ifdef LIBRARY
// GDB: break 13 if value == 6
// GDB: tbreak 32
// GDB: break 52 -force-condition if mine == 3
[[clang::annotate("sycl::external")]] int twice(int value) {
  const int doubled = 2 * value;
  return doubled;
}
#else
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int twice(int value);

struct Point {
  float x, y;
};

int main() {
  sycl::queue q;
  int* out = sycl::malloc_shared<int>(64, q);
  const int step = 10;
  int offset = 7;

  q.submit([&](sycl::handler& h) {
     h.parallel_for(8, [=](int i) {
       const Point point{0.5F * i, sycl::sin(0.0F)};
       int total = offset + step * i;
       total += twice(i + 1);
       out[i] = total + static_cast<int>(point.y);
     });
   }).wait();
  // GDB: run
  // GDB: break 34 if i == 5
  // GDB: continue
  // GDB: info locals
  // GDB: print offset
  // GDB: print out[4]
  // CHECK: hit Breakpoint 4{{.*}}i=5{{.*}}.cpp:34
  // CHECK: point = {x = 2.5, y = 0}
  // CHECK: total = 57
  // CHECK: = 7
  // CHECK: = 57
  q.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
     const int mine = item.get_local_id(0);
     const int sum = sycl::reduce_over_group(item.get_group(), mine, sycl::plus<>());
     out[mine] = sum;
   }).wait();
  // GDB: continue
  // GDB: print doubled
  // GDB: up
  // CHECK: hit Breakpoint 1{{.*}}twice (value=6)
  // CHECK: = 12
  // GDB: continue
  // GDB: print sum
  // GDB: next
  // GDB: print out[3]
  // GDB: continue
  // CHECK: hit Breakpoint 3{{.*}}.cpp:52
  // CHECK: = 2016
  // CHECK: = 2016
  // CHECK: exited normally
  return out[63] == 2016 ? 0 : 1;
}
#endif
