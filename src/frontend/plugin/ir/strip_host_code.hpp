// Takes out of a kernel's clone what Clang put in for the host.
#pragma once

#include <llvm/IR/Function.h>

namespace cliffless::plugin {

/// Keeps only the attributes that describe what the function does: none for the host's CPU,
/// optimisation level, sanitizers or stack protector. `is_external`: it will get no body.
void strip_attributes(llvm::Function& function, bool is_external);

/// Removes exception handling, sanitizer checks and profile counters, answers
/// __cliffless_on_device(), and turns C library calls that have an intrinsic into it. A throw
/// becomes one of failures.hpp.
void strip_body(llvm::Function& function);

} // namespace cliffless::plugin
