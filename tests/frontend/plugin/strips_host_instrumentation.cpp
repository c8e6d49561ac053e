// DEFINE: %{check} = %s | %images | FileCheck %s --implicit-check-not='{{ubsan|sanitize|asan|tsan}}' \
// DEFINE:   --implicit-check-not='{{gcov|gcda|prof|llvm.assume|constrained|strictfp|dbg_}}' \
// DEFINE:   --implicit-check-not='{{optnone|noinline|ssp|target-|personality|invoke|landingpad}}'
// RUN: %host -O0 -g -fstack-protector-all -march=skylake-avx512 %{check}
// RUN: %host -O1 -fsanitize=address,undefined %{check}
// RUN: %host -O0 -fsanitize=undefined,integer,float-divide-by-zero -fno-sanitize-recover=all %{check}
// RUN: %host -O2 -g -fsanitize=undefined -fsanitize-trap=all %{check}
// RUN: %host -fsanitize=thread %{check}
// RUN: %host --coverage %{check}
// RUN: %host -fprofile-instr-generate -fcoverage-mapping -finstrument-functions %{check}
// RUN: %host -fp-model=strict %{check}
#include "launch.hpp"

#include <assert.h>

struct Guard {
  int* count;
  ~Guard() { ++*count; }
};

inline float ratio(int a, int b, unsigned c) {
  assert(b != 0);
  const int parts[] = {a / b, a << b, a + b};
  return a < 0.5F ? 0 : parts[c + 1] / static_cast<float>(b);
}

void test(float* out, int* in) {
  launch([=]() noexcept {
    const Guard guard{in};
    *out = ratio(in[0], in[1], in[2]);
  });
}

// CHECK: store float
// CHECK-DAG: sdiv i32
// CHECK-DAG: fcmp olt
// CHECK-DAG: fdiv float
