#pragma once

#include "frontend/plugin/copy.hpp"
#include "frontend/plugin/kernel_attributes.hpp"

namespace cliffless::extract {

/// Adds a cliffless::KernelImage to the host's module. The bitcode, and so the hash, is the same
/// wherever the source lies and whatever else it holds, as long as the kernel keeps its lines.
llvm::GlobalVariable* embed_image(Kernel kernel, const KernelAttributes& attributes,
                                  llvm::Module& host, llvm::StringRef title = {});

} // namespace cliffless::extract
