#pragma once

#include "frontend/plugin/ast/closure.hpp"

#include <clang/Sema/Sema.h>

namespace cliffless::plugin {

/// Reports each capture or member that SYCL does not allow as a kernel's parameter.
void check_device_copyable(clang::Sema& sema, const Closure& closure);

} // namespace cliffless::plugin
