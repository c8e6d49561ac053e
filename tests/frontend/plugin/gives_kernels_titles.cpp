// RUN: %host %s | FileCheck %s
#include <sycl/handler.hpp>

namespace solver {
template <typename T> struct Stencil {
  void operator()() const {}
};
} // namespace solver
template <typename T, int N> class Tagged;

template <typename T> T copy_as(sycl::handler& group) {
  [&] { group.single_task([] {}); }();
  return {};
}

void step(sycl::handler& group) {
  // CHECK-DAG: c"Voltage\00"
  group.single_task<class Voltage>([] {});
  // CHECK-DAG: c"Tagged<unsigned int, 3>\00"
  group.single_task<Tagged<unsigned, 3>>([] {});
  // CHECK-DAG: c"Stencil<float>\00"
  group.single_task(solver::Stencil<float>{});
  // CHECK-DAG: c"lambda in step\00"
  const auto lambda = [] {};
  group.single_task(lambda);
  // CHECK-DAG: c"Stencil<...>\00"
  group.single_task(solver::Stencil<decltype(lambda)>{});
  // CHECK-DAG: c"lambda in copy_as<unsigned char>\00"
  copy_as<unsigned char>(group);
}
// CHECK-DAG: @cliffless.sources{{.*}} c"/{{.*}}/plugin/gives_kernels_titles.cpp\00"
