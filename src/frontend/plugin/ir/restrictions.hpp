#pragma once

#include "frontend/plugin/ir/clone_kernel.hpp"

namespace cliffless::plugin {

/// Whether a device can run all of the kernel's code. If not, reports an error with a call chain
/// for each offending line. May inline the kernel's functions to find out, and rewrites what a
/// device can run only in another form: throws, recursion and constants of long double.
bool check_restrictions(KernelModule& kernel);

} // namespace cliffless::plugin
