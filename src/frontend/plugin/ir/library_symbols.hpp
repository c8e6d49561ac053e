#pragma once

#include <llvm/ADT/StringRef.h>

namespace cliffless::plugin {

/// The source mark of the library that a function belongs to, or empty if it is the program's own.
/// Paths cannot tell: flags rewrite them, headers are copied, and programs name their folders as
/// they like.
llvm::StringRef library_mark_of(llvm::StringRef symbol);

} // namespace cliffless::plugin
