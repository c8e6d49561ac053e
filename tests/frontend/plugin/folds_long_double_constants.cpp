// RUN: %host -O0 %s | %images | FileCheck %s --implicit-check-not=x86_fp80
// RUN: %host -O2 -fno-math-errno %s | %images | FileCheck %s --implicit-check-not=x86_fp80
#include "launch.hpp"

inline double power_of_two(long double at_most) {
  const int rounds = static_cast<int>(__builtin_logl(at_most) / __builtin_logl(2));
  double power = 1;
  for (int k = 0; k < rounds; ++k) power *= 2.0L;
  return power;
}

void test(double* p) {
  // CHECK: store double 5.120000e+02
  launch([=] { *p = power_of_two(1000); });
}
