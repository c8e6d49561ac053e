// The calls that expand_markers() leaves. Each returns its first operand.
#pragma once

#include "compiler/analysis/named_calls.hpp"

namespace cliffless::check {

/// (first element, bytes up to the end of the last, tag)
inline constexpr llvm::StringRef view_marker = "cliffless.view";
/// (element, three indices, three extents, rank). An unused dimension has index 0 of 1.
inline constexpr llvm::StringRef element_marker = "cliffless.element";

/// Turns the calls of __cliffless_view and __cliffless_element into calls that take only values.
/// It must come before inlining.
void expand_markers(llvm::Module& module);
void erase_markers(llvm::Module& module);

} // namespace cliffless::check
