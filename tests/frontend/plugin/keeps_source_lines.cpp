// RUN: %host %s | %images | FileCheck %s --implicit-check-not=DILocalVariable
// RUN: %host -g %s | %images | FileCheck %s --implicit-check-not=DILocalVariable
// The host's object has debug information only on request.
// RUN: %cxx -c %s -o - | llvm-readelf -S - | FileCheck %s --check-prefix=PLAIN
// RUN: %cxx -g -c %s -o - | llvm-readelf -S - | FileCheck %s --check-prefix=DEBUG
#include "launch.hpp"

void test(int* out, int count) {
  launch([=] {
#pragma unroll 4
    for (int i = 0; i < count; ++i)
      // CHECK: store i32 {{.*}} !dbg [[STORE:![0-9]+]]
      // CHECK-DAG: [[STORE]] = !DILocation(line: [[@LINE+1]],
      out[i] = i;
  });
}

// CHECK-DAG: emissionKind: LineTablesOnly
// CHECK-DAG: !DIFile(filename: "keeps_source_lines.cpp", directory: "")
// CHECK-DAG: "llvm.loop.unroll.count", i32 4
// PLAIN-NOT: .debug
// DEBUG: .debug_info
