// RUN: %refuse %s 2>&1 | FileCheck %s
// RUN: %refuse -DEARLY %s 2>&1 | FileCheck %s --check-prefix=EARLY
#include "launch.hpp"

void test([[maybe_unused]] int size) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}}reqd_work_group_size]] takes one to three positive integers
  launch([]() [[sycl::reqd_work_group_size(0)]] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}}work_group_size_hint]] takes one to three positive integers
  launch([]() [[sycl::work_group_size_hint(1, 2, 3, 4)]] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}}reqd_sub_group_size]] takes one positive integer
  launch([]() [[sycl::reqd_sub_group_size(-1)]] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}}device_has]] takes values of sycl::aspect
  launch([]() [[sycl::device_has(-1)]] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}}reqd_sub_group_size]] is given twice, with different arguments
  launch([]() [[sycl::reqd_sub_group_size(8), sycl::reqd_sub_group_size(16)]] {});
#ifdef EARLY
  // EARLY: :[[@LINE+1]]:{{.*}} error: {{.*}} constant
  launch([]() [[sycl::reqd_work_group_size(size)]] {});
  // EARLY: :[[@LINE+1]]:{{.*}} error: a SYCL kernel attribute applies only to a function
  [[sycl::reqd_work_group_size(4), maybe_unused]] int variable;
#endif
}
