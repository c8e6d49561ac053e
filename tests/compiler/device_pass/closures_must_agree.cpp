// RUN: %refuse -w %s 2>&1 | FileCheck %s --implicit-check-not=error:
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
#define EITHER(host, device) device
#else
#define EITHER(host, device) host
#endif

struct Cell {
  EITHER(int, float) value;
};

struct Padded {
  char bytes[EITHER(3, 4)];
  void operator()() const {}
};

template <int Width> struct Tiled {
  void operator()() const {}
};

void test(int* a, int* b, Cell cell) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: this kernel's captures differ when __SYCL_DEVICE_ONLY__ is defined: the host has 'a' (a pointer) at byte 0, where the device has 'b' (a pointer) at byte 0
  launch([=] { EITHER(a[0] = b[0], b[0] = a[0]); });
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} the host has its end at byte 1 {{.*}} the device has 'a'
  launch([=] { EITHER(, *a = 1); });
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'cell.value' (int) at byte 8, {{.*}} 'cell.value' (float)
  launch([=] { *a = cell.value; });
  // CHECK-DAG: error: this kernel's members differ {{.*}} 'bytes[2]' (char) {{.*}} 'bytes[3]' (char)
  launch(Padded());
  // CHECK-DAG: :19:{{.*}} error: this kernel has no counterpart when __SYCL_DEVICE_ONLY__ is defined
  launch(Tiled<EITHER(1, 2)>());
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: this kernel has no counterpart
  EITHER(launch([=] { *a = 1; }), );

  launch([a, b] { EITHER(a[0] = b[0], b[0] = a[0]); });
}
