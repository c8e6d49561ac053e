// RUN: %host -Wpedantic %s | %images | grep -E '^image|sub_group_size' | sort -t: -k2n | FileCheck %s
// RUN: %host -O2 -g -std=c++23 %s | %images | grep -E '^image|sub_group_size' | sort -t: -k2n \
// RUN:   | FileCheck %s
// Other annotations stay.
// RUN: %host %s | FileCheck %s --check-prefix=HOST
// HOST: @llvm.global.annotations = appending global [1 x
#include "launch.hpp"

// CHECK: "cliffless.sub_group_size", i32 32

#ifndef __clang_analyzer__ // clang-tidy has no plug-in.
static_assert(__has_cpp_attribute(sycl::reqd_work_group_size));
#endif

enum class Aspect { cpu, gpu, fp64 };

// The names mean nothing outside an attribute.
[[clang::annotate("other")]] int device_has(int x) { return x; }

// CHECK: :[[@LINE+2]] group=4x8x1 sub_group=0
template <int N> struct Leading {
  [[sycl::reqd_work_group_size(N, N / 2)]] void operator()() const {}
};

// CHECK: :[[@LINE+2]] group=any sub_group=16
struct AfterName {
  void operator() [[intel::reqd_sub_group_size(16)]] () const {}
};

// CHECK: :[[@LINE+2]] group=5x3x2
template <int... N> struct OnType {
  void operator()() const [[sycl::reqd_work_group_size(N...)]] {}
};

// CHECK-DAG: :[[@LINE+4]] group=64x1x1 sub_group=8
// CHECK-DAG: :[[@LINE+3]] group=128x1x1 sub_group=8
template <int N> void dependent() {
  constexpr std::size_t size = 2 * N, lanes = 8;
  launch([]() [[sycl::reqd_work_group_size(size), sycl::reqd_sub_group_size(lanes)]] {});
}

// CHECK: :[[@LINE+3]] group=6x1x1
template <int N> struct LateParsed {
  void generic() {
    launch([](auto...) noexcept [[sycl::reqd_work_group_size(N)]] -> void {});
  }
};

#define PASS_ON(...) __VA_ARGS__

void test() {
  launch(Leading<8>());
  launch(AfterName());
  launch(OnType<2, 3, 5>());
  dependent<32>();
  dependent<64>();
  LateParsed<6>().generic();
  constexpr int lanes = 32;
  // CHECK: :[[@LINE+1]] group=any sub_group=32
  PASS_ON(launch([]() [[using sycl: reqd_sub_group_size(lanes)]] {}));
  // CHECK: :[[@LINE+1]] group=any sub_group=0 aspects=6
  launch([]() [[sycl::device_has(Aspect::gpu, Aspect::fp64)]] {});
  // CHECK: :[[@LINE+1]] group=any sub_group=0 aspects=0
  launch([]() [[sycl::work_group_size_hint(4), sycl::vec_type_hint(int), sycl::device_has()]] {});
#pragma clang diagnostic ignored "-Wc++23-lambda-attributes"
  // CHECK: :[[@LINE+1]] group=7x1x1
  launch([] [[sycl::reqd_work_group_size(7)]] [[sycl::reqd_work_group_size(7)]] () {});
}
