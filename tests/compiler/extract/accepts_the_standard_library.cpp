// RUN: %host -fcx-limited-range %s | %images | FileCheck %s
// RUN: %refuse %s 2>&1 | FileCheck %s --check-prefix=COMPLEX --implicit-check-not=error:
#include "launch.hpp"

#include <complex>
#include <variant>

struct Base {
  virtual int value() const { return 1; }
};

struct Derived : Base {
  int value() const override { return 2; }
};

// CHECK-COUNT-3: define void @cliffless.item
void test(int* p, std::complex<float>* z) {
  launch([=] { *p = std::visit([](auto x) { return int(x); }, std::variant<int, float>(*p)); });
  launch([=] {
    const Derived derived;
    *p = static_cast<const Base&>(derived).value();
  });
  // COMPLEX: :[[@LINE+1]]:{{.*}} error: a kernel cannot multiply or divide complex numbers without
  launch([=] { z[0] = z[1] * z[2] / z[3]; });
}
