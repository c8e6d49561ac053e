// SYCL_EXTERNAL. The file that defines such a function exports an image of it, under the function's
// symbol with a prefix, and the image of each caller points to that symbol. So the program's linker
// finds the code, in an object, an archive or a shared library, and the runtime links the IR.
#pragma once

#include "frontend/plugin/debug_unit.hpp"

namespace cliffless::extract {

inline constexpr llvm::StringRef external_prefix = "__cliffless_external.";

void mark_external(llvm::Function& function);
bool is_marked_external(const llvm::Function& function);

/// Adds an image to `host` for each marked function of `code` that other files can call, or reports
/// why a device cannot run it.
llvm::SmallVector<Extracted, 0> export_externals(llvm::Module& code, llvm::Module& host);

/// The images of the functions that a kernel calls but does not define, as the host names them.
llvm::SmallVector<llvm::Constant*> imports_of(const llvm::Module& kernel, llvm::Module& host);

} // namespace cliffless::extract
