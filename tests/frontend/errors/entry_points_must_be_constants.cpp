// RUN: %refuse %s 2>&1 | FileCheck %s
#include <cliffless/kernel_image.hpp>

cliffless::KernelImage* test(cliffless::ItemFunction* item) {
  // CHECK: :[[@LINE+1]]:{{.*}} error: the arguments of __cliffless_kernel must be constants
  return __cliffless_kernel(item, nullptr, nullptr, nullptr, 0, 0);
}
