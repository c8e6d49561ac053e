#pragma once

#include "devices/gpu/context.hpp"

namespace cliffless::hip {

/// Takes 16 MiB through all that shared memory may do with overlay memory. Returns what went wrong,
/// worded for a remark, or nothing.
std::string probe(OverlayMemory& memory, gpu::Context& context);

} // namespace cliffless::hip
