#pragma once

#include "frontend/plugin/closure.hpp"

namespace clang {
class Sema;
}

namespace cliffless::extract {

/// Reports each capture or member that SYCL does not allow as a kernel's parameter.
void check_device_copyable(clang::Sema& sema, const Closure& closure);

} // namespace cliffless::extract
