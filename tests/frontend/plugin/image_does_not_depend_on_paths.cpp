// RUN: rm -rf %t && mkdir %t && cp -rL %build/include %t/copied
// RUN: %host %s | %images > %t/plain && FileCheck %s < %t/plain
// RUN: %host -I %t/copied -ffile-prefix-map=%t/copied/sycl=x %s | %images | diff - %t/plain
// RUN: %host -g -fdebug-prefix-map=%build/include=. %s | %images | diff - %t/plain
#include <sycl/handler.hpp>

// CHECK-DAG: image kernels.hpp:{{[0-9]+}} group=64x1x1 sub_group=16
#line 1 "solver/include/sycl/kernels.hpp"
struct InAFolderLikeOurs {
  [[sycl::reqd_sub_group_size(16), sycl::reqd_work_group_size(64)]] void
  operator()(sycl::nd_item<1>) const {}
};

// CHECK-DAG: image other.hpp:{{[0-9]+}} group=any sub_group=8
#line 1 "other.hpp"
namespace sycl {
struct InOurNamespace {
  [[sycl::reqd_sub_group_size(8)]] void operator()(nd_item<1>) const {}
};
} // namespace sycl

// CHECK-DAG: image {{.*}} group=any sub_group=4
struct WithoutSourceLines {
  [[gnu::nodebug, sycl::reqd_sub_group_size(4)]] void operator()(sycl::nd_item<1>) const {}
};

void test(sycl::handler& group, sycl::nd_range<1> range) {
  group.parallel_for(range, InAFolderLikeOurs());
  group.parallel_for(range, sycl::InOurNamespace());
  group.parallel_for(range, WithoutSourceLines());
}
