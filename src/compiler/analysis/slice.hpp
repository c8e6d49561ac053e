// Backward slices: the values that another is computed from.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

namespace cliffless {

using Slice = llvm::SmallSetVector<llvm::Value*, 16>;

/// The roots, and then breadth first all that they reach through the operands that it `follows`.
Slice backward_slice(llvm::ArrayRef<llvm::Value*> roots,
                     llvm::function_ref<bool(const llvm::Use&)> follows);

/// Whether the conditions of selects and the lengths of copies count as control.
enum class Selects : bool { excluded, included };

/// The integers and pointers that feed an address, a branch or a division, as opposed to mere data.
Slice address_and_control_slice(llvm::Function& function, Selects selects = Selects::excluded);

/// Whether the value is such a source, or is computed from one.
bool depends_on(const llvm::Value& value, llvm::function_ref<bool(const llvm::Value&)> is_source);

} // namespace cliffless
