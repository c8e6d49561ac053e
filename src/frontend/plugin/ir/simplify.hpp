// Just enough optimisation to tell what a kernel really runs. Floating-point arithmetic is never
// touched: the optimizer decides how it is rounded.
#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

inline bool is_entry_point(const llvm::Function& function) {
  return !function.isDeclaration() && function.hasExternalLinkage();
}

/// Makes values of the members of local structs and arrays.
void split_aggregates(llvm::Function& function);

/// Puts local scalars in registers, folds constants, and removes the code that this kills.
void simplify(llvm::Function& function);

/// The calls that tell `cliffless check` of accessors. Keeping them may keep an object in memory.
enum class CheckHooks : bool { kept, inlined };

/// Inlines all that it can into the entry points, which resolves function pointers and conditions
/// that are constant only in the caller. Recursive and indirect calls may remain.
void flatten(llvm::Module& kernel, CheckHooks hooks);
/// The same for any one function. It spares the calls of some, and stops once it is too long.
void flatten(llvm::Function& function, CheckHooks hooks,
             llvm::ArrayRef<llvm::Function*> spared = {}, unsigned most_instructions = UINT_MAX);

} // namespace cliffless::plugin
