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

struct Particle {
  EITHER(long tag;, )
  float x;
};

struct Node {
  Node* next;
  EITHER(double, float) * weights;
};

struct Swapped {
  int EITHER(x, y), EITHER(y, x);
};

struct Half {
  EITHER(unsigned short bits, _Float16 value);
};

inline namespace cliffless_v1 {
namespace sycl {
/// Like the real one, it has no pointer to a T.
template <typename T> class accessor {};
} // namespace sycl
} // namespace cliffless_v1

void data_must_agree(Particle* particles, Node* nodes, Swapped* points, Half* halves,
                     struct Opaque* handle, sycl::accessor<Particle> view) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'view[0]' has 16 bytes
  launch([view] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: this kernel's data differs when __SYCL_DEVICE_ONLY__ is defined: 'particles[0]' has 16 bytes at byte 0 on the host, and 4 bytes at byte 0 on the device
  launch([particles] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'nodes[0].weights[0]' has 8 bytes {{.*}} 4 bytes
  launch([nodes] {});
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: {{.*}} 'points[0].x' has 4 bytes at byte 0 {{.*}} at byte 4
  launch([points] {});

  launch([halves, handle] {});
}
