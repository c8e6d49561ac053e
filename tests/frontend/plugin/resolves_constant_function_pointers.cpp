// RUN: %host -O0 %s | %images | FileCheck %s --implicit-check-not='call {{[^@]*}} %'
// RUN: %host -O2 -fsanitize=undefined %s | %images | FileCheck %s
#include "launch.hpp"

#include <bits/invoke.h>

inline int apply(int (*function)(int), int x) { return function(x); }
inline int triple(int x) { return x * 3; }
inline int nested(int x) { return apply(triple, x); }

struct Scale {
  int factor;
  int times(int x) const { return x * factor; }
};

void fail();
inline void check(bool wanted) {
  if (wanted) fail();
}

void test(int* data) {
  launch([=] {
    // CHECK: mul{{.*}} 3
    data[0] = apply(nested, data[0]);
    // CHECK: xor {{.*}}, 5
    data[1] = apply([](int x) { return x ^ 5; }, data[1]);
    // CHECK: mul
    data[2] = std::__invoke(&Scale::times, Scale{7}, data[2]);
    check(false);
  });
}
