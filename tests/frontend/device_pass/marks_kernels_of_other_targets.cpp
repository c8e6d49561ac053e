// RUN: %host %s | %images | grep ^image | FileCheck %s
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %host -save-temps %s | %images | grep ^image | FileCheck %s --check-prefix=STAGED
#include "launch.hpp"

void test(int* out) {
  // CHECK-DAG: .cpp:[[@LINE+2]] {{.*}} aspects=-9223372036854775808
  // STAGED-DAG: .cpp:[[@LINE+1]] {{.*}} aspects=-9223372036854775808
  launch([out] {
    static_cast<void>(out);
#if defined(__NVPTX__) && __SYCL_CUDA_ARCH__ >= 700
    *out = __nvvm_read_ptx_sreg_tid_x();
#endif
  });
  // CHECK-DAG: .cpp:[[@LINE+1]] {{.*}} aspects=0
  launch([] {});
}
