// RUN: %host %s | %images | FileCheck %s
#include <cliffless/kernel_image.hpp>

static void clear(const void*, void* state) { *static_cast<int*>(state) = 0; }
static void combine(const void*, void*, const void*) {}
static void finish(const void*, const void*) {}

// One function may serve twice.
cliffless::KernelImage* test() { return __cliffless_kernel(clear, clear, combine, finish, 24, 8); }

// CHECK-DAG: define void @cliffless.item(ptr %0, ptr %1)
// CHECK-DAG: define void @cliffless.begin(ptr %0, ptr %1)
// CHECK-DAG: define void @cliffless.combine(ptr %0, ptr %1, ptr %2)
// CHECK-DAG: define void @cliffless.finish(ptr %0, ptr %1)
// CHECK-DAG: "cliffless.state_size", i32 24
// CHECK-DAG: "cliffless.state_alignment", i32 8
