// RUN: rm -rf %t && mkdir %t && cp %s %t
// RUN: %host %s | %images | grep ^hash > %t/plain
// RUN: %host -g -march=haswell -DNOISE %t/%{s:basename} | %images | grep ^hash | diff - %t/plain
// RUN: %host -DVALUE=2 %s | %images | grep ^hash | not diff - %t/plain
#include "launch.hpp"

#ifndef VALUE
#define VALUE 1
#endif

void test(int* out) {
#ifdef NOISE
  [=] { *out = 0; }();
#endif
  launch([=] { *out = VALUE; });
}
