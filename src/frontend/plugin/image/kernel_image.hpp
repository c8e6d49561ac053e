#pragma once

#include "frontend/plugin/ir/clone_kernel.hpp"
#include "frontend/plugin/ir/kernel_attributes.hpp"

namespace cliffless::plugin {

/// The image of a kernel or of a SYCL_EXTERNAL function, and the functions that it was cloned from.
struct EmbeddedImage {
  llvm::GlobalVariable* image;
  llvm::SmallVector<EntryPoint, 4> entry_points;
};

/// Adds a cliffless::KernelImage to the host's module. The bitcode, and so the hash, is the same
/// wherever the source lies and whatever else it holds, as long as the kernel keeps its lines.
llvm::GlobalVariable* embed_image(KernelModule kernel, const KernelAttributes& attributes,
                                  llvm::Module& host, llvm::StringRef title = {});

/// The images of the functions that a kernel calls but does not define, as the host names them.
llvm::SmallVector<llvm::Constant*> imports_of(const llvm::Module& kernel, llvm::Module& host);

/// Adds a private constant for an image to point to.
llvm::GlobalVariable* add_constant(llvm::Module& host, llvm::Constant* value, llvm::StringRef name);

} // namespace cliffless::plugin
