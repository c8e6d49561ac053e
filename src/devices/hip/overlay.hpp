#pragma once

#include "devices/hip/context.hpp"

namespace cliffless::hip {

/// Null if ROCm or the kernel's driver is too old to manage virtual memory.
std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context);

} // namespace cliffless::hip
