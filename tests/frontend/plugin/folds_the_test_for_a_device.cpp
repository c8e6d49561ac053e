// RUN: %host -O0 %s | %images | FileCheck %s --implicit-check-not=on_device --implicit-check-not="i32 222"
// RUN: %host -O1 %s | FileCheck %s --check-prefix=HOST
#include "launch.hpp"

void log_on_host(int);

inline bool on_device() { return __cliffless_on_device(); }
inline bool on_host() { return !on_device(); }

inline int side() {
  const bool is_host = on_host();
  if (is_host) log_on_host(222);
  return on_device() ? 111 : 222;
}

// CHECK: ret i32 111
void test(int* out) {
  launch([=] { *out = side(); });
}

// HOST-LABEL: @host_side
// HOST: call void @_Z11log_on_hosti
// HOST-NEXT: ret i32 222
extern "C" int host_side() { return side(); }

// HOST-LABEL: @host_id
// HOST: call void @llvm.trap()
extern "C" std::size_t host_id() { return __cliffless_global_id(0); }
