#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::extract {

/// Replaces each call of __cliffless_constant by the kernel's copy of the specialization_id, and
/// gives those copies the names by which a launch finds them. Returns the host's ids, in the order
/// of those names.
llvm::SmallVector<llvm::Constant*> name_constants(llvm::Module& kernel, llvm::Module& host);

} // namespace cliffless::extract
