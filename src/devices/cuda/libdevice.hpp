#pragma once

#include "support/settings.hpp"

namespace cliffless::cuda {

/// Looks for NVIDIA's math library where CUDA toolkits put it. Empty if there is none.
std::string find_libdevice(const Settings::Environment& environment);

} // namespace cliffless::cuda
