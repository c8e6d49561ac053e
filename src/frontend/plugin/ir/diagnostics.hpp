#pragma once

#include "compiler/interface/source_marks.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/Path.h>

namespace cliffless::plugin {

/// A name for the file that does not depend on where the program or Cliffless lies.
inline llvm::StringRef short_path(const llvm::DIScope& scope) {
  return llvm::sys::path::filename(scope.getFilename());
}

/// A line and those of the calls through which it was inlined, innermost first.
inline llvm::SmallVector<const llvm::DILocation*> inlined_frames(const llvm::DILocation* line) {
  llvm::SmallVector<const llvm::DILocation*> frames;
  for (; line; line = line->getInlinedAt()) frames.push_back(line);
  return frames;
}

/// The innermost frame in the program's own code, or else in any. Null if there is none.
inline const llvm::DILocation* place_to_report(llvm::ArrayRef<const llvm::DILocation*> frames) {
  for (const llvm::DILocation* frame : frames)
    if (frame->getLine() != 0 && !is_in_library(*frame->getScope())) return frame;
  return frames.empty() ? nullptr : frames.front();
}

/// Clang prints the message with the source line. An error fails the compilation.
inline void diagnose(const llvm::Function& function, const llvm::DiagnosticLocation& location,
                     const llvm::Twine& message,
                     llvm::DiagnosticSeverity severity = llvm::DS_Error) {
  function.getContext().diagnose(
      llvm::DiagnosticInfoUnsupported(function, message, location, severity));
}

} // namespace cliffless::plugin
