// RUN: %host -fno-builtin %s | %images | FileCheck %s
// RUN: %host -O2 -D_FORTIFY_SOURCE=2 %s | %images | FileCheck %s --check-prefix=ANY
#include "launch.hpp"

#include <assert.h>
#include <string.h>

extern "C" int abs(int) noexcept;
extern "C" float sinf(float) noexcept;

void test(int* to, const int* from, float* angle, std::size_t size) {
  launch([=] {
    // CHECK-DAG: call void @__cliffless_assert_fail(
    assert(size > 0);
    // CHECK-DAG: call void @llvm.memcpy
    memcpy(to, from, size);
    // CHECK-DAG: call void @llvm.memmove
    memmove(to, to + 1, size);
    // CHECK-DAG: call void @llvm.memset
    memset(to, 1, size);
    // CHECK-DAG: call i32 @llvm.abs.i32
    *to = abs(*from);
    *angle = sinf(*angle);
  });
}

// There is no errno.
// CHECK: memory(none)
// CHECK-NEXT: declare float @sinf
// ANY: define void @cliffless.item
