// RUN: cliffless++ -S -o /dev/null -fno-caret-diagnostics %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
#include <sycl/sycl.hpp>

using aspect = sycl::aspect;
template <typename T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

// CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: this uses double, but {{.*}} list aspect::fp64
float tenth(float x) { return static_cast<float>(x * 0.1); }

[[sycl::device_has(aspect::fp64)]] SYCL_EXTERNAL void twice(sycl::half* x) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: this uses sycl::half, but {{.*}} list aspect::fp16
  *x *= 2;
}

void unlisted(sycl::queue& queue, float* x, long* count, sycl::double4* v) {
  queue.single_task([=]() [[sycl::device_has()]] { *x = tenth(*x) + tenth(1); });
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: this uses a 64-bit atomic operation, {{.*}}atomic64
  queue.single_task([=]() [[sycl::device_has(aspect::fp64)]] { Atomic<long>(*count) += 1; });
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} warning: this uses double
  queue.single_task([=]() [[sycl::device_has(aspect::fp16)]] { v[0] += v[1]; });
}

void listed_or_unused(sycl::queue& queue, float* x, int* count, sycl::half* h) {
  queue.single_task([=] { *x = tenth(*x); });
  queue.single_task([=]() [[sycl::device_has(aspect::fp64)]] { *x = tenth(*x); });
  queue.single_task([=]() [[sycl::device_has(aspect::fp16)]] { *h = sycl::fma(*h, h[1], h[2]); });
  queue.submit([=](sycl::handler& handler) {
    const sycl::stream out(256, 64, handler);
    handler.single_task([=]() [[sycl::device_has()]] {
      const sycl::float2 pair = sycl::float2(x[0], x[1]) * sycl::float2(x[2]);
      out << sycl::degrees(sycl::length(pair)) << Atomic<int>(*count)++;
    });
  });
}
