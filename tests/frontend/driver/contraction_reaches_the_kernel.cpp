// RUN: %host %s | %images | FileCheck %s -DCONTRACT=1
// RUN: %host -fp-model=precise -ffp-contract=fast %s | %images | FileCheck %s -DCONTRACT=1
// RUN: %host -no-fma -fma %s | %images | FileCheck %s -DCONTRACT=1
// RUN: %host -no-fma -fp-model=precise %s | %images | FileCheck %s -DCONTRACT=0
// RUN: %host -ffp-contract=off %s | %images | FileCheck %s -DCONTRACT=0
// RUN: %host -fp-model strict %s | %images | FileCheck %s -DCONTRACT=0
// RUN: %host -fp-model=consistent %s | %images | FileCheck %s -DCONTRACT=0
// CHECK: "cliffless.contract", i32 [[CONTRACT]]

// The host keeps Clang's default: it fuses only within an expression.
// RUN: %host %s | FileCheck %s --check-prefix=HOST
// HOST: fmul float
#include "launch.hpp"

float square(float x) { return x * x; }

void test(float* p) {
  launch([=] { *p = square(*p) + 1; });
}
