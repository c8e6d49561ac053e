// RUN: %refuse -O0 -Wno-vla-cxx-extension %s 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %refuse -O2 -g -Wno-vla-cxx-extension %s 2>&1 | FileCheck %s --implicit-check-not=error:
#include "launch.hpp"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int counter;
thread_local int per_thread;
int elsewhere(int);
const int computed = elsewhere(1);
extern const int foreign;

struct Shape {
  virtual int sides() const;
};

inline int first(int count, ...) {
  va_list list;
  va_start(list, count);
  const int value = va_arg(list, int);
  va_end(list);
  return value;
}

void test(int* p, const Shape* shape, int (*function)(), FILE* file) {
  launch([=] {
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot allocate or free memory ('operator new
    *p += *new int(1);
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot allocate or free memory ('malloc')
    *p += *static_cast<int*>(malloc(4));
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot make a virtual call
    *p += shape->sides();
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot {{.*}} call through a function pointer
    *p += function();
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use the global variable 'counter'
    *p += counter;
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use the thread-local variable
    *p += per_thread;
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'computed', which is {{.*}} initialised at run
    *p += computed;
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use the constant 'foreign', which is not
    *p += foreign;
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot initialise a static variable
    [[maybe_unused]] static const int once = *p;
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot call 'elsewhere(int)', which is not
    *p += elsewhere(2);
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use inline assembly
    asm volatile("nop");
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use the host CPU's intrinsic
    __builtin_ia32_pause();
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot call the variadic function 'first
    *p += first(1, 2);
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use long double
    *p = static_cast<int>(*p * 1.5L);
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot print with '{{.*}}fprintf{{.*}}', only
    fprintf(file, "%d\n", *p);
    // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: a kernel cannot use a variable-length array
    volatile int scratch[*p];
    scratch[0] = 1;
    *p = scratch[0];
  });
}
