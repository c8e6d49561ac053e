// RUN: rm -rf %t && mkdir -p "%t/new home/bin" "%t/new home/lib"
// RUN: cp %build/bin/cliffless++ "%t/new home/bin"
// RUN: cp %build/lib/cliffless-extract.so "%t/new home/lib"
// RUN: cp -rL %build/include "%t/new home"
// RUN: ln -s "%t/new home/bin/cliffless++" %t/link
// RUN: %t/link -I %inputs -S -emit-llvm -MD -MF %t/used %s -o - | %images | FileCheck %s
// RUN: FileCheck %s --check-prefix=USED < %t/used
// CHECK: define void @cliffless.item
// USED: home/include/cliffless/kernel_image.hpp
#include "launch.hpp"

void test() {
  launch([] {});
}
