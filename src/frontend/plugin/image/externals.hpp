// SYCL_EXTERNAL. The file that defines such a function exports an image of it, under the function's
// symbol with a prefix, and the image of each caller points to that symbol. So the program's linker
// finds the code, in an object, an archive or a shared library, and the runtime links the IR.
#pragma once

#include "frontend/plugin/image/kernel_image.hpp"

namespace cliffless::plugin {

/// Adds an image to `host` for each such function of `code` that other files can call, or reports
/// why a device cannot run it.
llvm::SmallVector<EmbeddedImage, 0> export_externals(llvm::Module& code, llvm::Module& host);

} // namespace cliffless::plugin
