#pragma once

#include "frontend/plugin/copy.hpp"

namespace cliffless::extract {

/// Whether a device can run all that the kernel holds. If not, reports an error with a call chain
/// for each offending line. May inline the kernel's functions to find out.
bool check_kernel(Kernel& kernel);

} // namespace cliffless::extract
