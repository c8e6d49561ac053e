// Just enough optimisation to tell what a kernel really runs. Floating-point arithmetic is never
// touched: the optimizer decides how it is rounded.
#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

/// Puts local scalars in registers, folds constants, and removes the code that this kills.
void simplify(llvm::Function& function);

/// The calls that tell `cliffless check` of accessors. Keeping them may keep an object in memory.
enum class CheckHooks : bool { kept, inlined };

/// Inlines all that it can into the entry points, which resolves function pointers and conditions
/// that are constant only in the caller. Recursive and indirect calls may remain.
void flatten(llvm::Module& kernel, CheckHooks hooks);

} // namespace cliffless::plugin
