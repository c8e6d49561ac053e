#pragma once

#include "frontend/plugin/image/kernel_image.hpp"

namespace cliffless::plugin {

/// If the host's module has full debug information, adds a cliffless::DebugUnit to it, and a
/// constructor that registers that. The intrinsics must not have their bodies yet.
void embed_debug_unit(llvm::ArrayRef<EmbeddedImage> parts, llvm::Module& host);

} // namespace cliffless::plugin
