// The calls that expand_markers() leaves. Each returns its first operand.
#pragma once

#include <llvm/IR/Instructions.h>

namespace cliffless::check {

/// (first element, bytes up to the end of the last, tag)
inline constexpr llvm::StringRef view_marker = "cliffless.view";
/// (element, three indices, three extents, rank). An unused dimension has index 0 of 1.
inline constexpr llvm::StringRef element_marker = "cliffless.element";

/// Null unless the value is a call of that function.
inline llvm::CallInst* as_call_of(llvm::Value* value, llvm::StringRef name) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call && call->getCalledOperand()->getName() == name ? call : nullptr;
}

} // namespace cliffless::check
