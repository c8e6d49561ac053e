#pragma once

#include "frontend/plugin/copy.hpp"

namespace cliffless::extract {

/// A kernel or a SYCL_EXTERNAL function that has its image.
struct Extracted {
  llvm::GlobalVariable* image;
  llvm::SmallVector<EntryPoint, 4> entry_points;
};

/// If the host's module has full debug information, adds a cliffless::DebugUnit to it, and a
/// constructor that announces that. The intrinsics must not have their bodies yet.
void embed_debug_unit(llvm::ArrayRef<Extracted> parts, llvm::Module& host);

} // namespace cliffless::extract
