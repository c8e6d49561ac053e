// RUN: %host -O0 %s | %images | FileCheck %s --implicit-check-not=__cxa
// RUN: %host -O2 -g %s | %images | FileCheck %s --implicit-check-not=__cxa
#include "launch.hpp"

#include <optional>
#include <stdexcept>

void test(int* p, const std::optional<int>* maybe) {
  // CHECK: c"std::range_error(\22too far\22) is not thrown\00"
  // CHECK: call void @__cliffless_assert_fail({{.*}}, i32 [[@LINE+1]],
  launch([=] { *p = *p > 9 ? throw std::range_error("too far") : 1; });

  // The operand is not evaluated, so it may allocate.
  // CHECK: c"std::logic_error is not thrown\00"
  // CHECK: call void @__cliffless_assert_fail({{.*}}, i32 [[@LINE+1]],
  launch([=] { *p = *p > 9 ? throw std::logic_error(std::to_string(*p)) : 1; });

  // The line is the program's, not the library's.
  // CHECK: c"std::bad_optional_access is not thrown\00"
  // CHECK: c"a_throw_is_a_failed_assertion.cpp\00"
  // CHECK: call void @__cliffless_assert_fail({{.*}}, i32 [[@LINE+1]],
  launch([=] { *p = maybe->value(); });

  // CHECK: c"std::abort is not called\00"
  // CHECK: call void @__cliffless_assert_fail({{.*}}, i32 [[@LINE+1]],
  launch([] { std::abort(); });
}
