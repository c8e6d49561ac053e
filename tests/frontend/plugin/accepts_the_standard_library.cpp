// RUN: %host %s | %images | FileCheck %s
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
  launch([=] { z[0] = z[1] * z[2] / z[3]; });
}
