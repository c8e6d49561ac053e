#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/Path.h>

namespace cliffless::plugin {

/// A name for the file that does not depend on where the program or Cliffless lies.
inline llvm::StringRef short_path(const llvm::DIScope& scope) {
  return llvm::sys::path::filename(scope.getFilename());
}

/// Clang prints the message with the source line. An error fails the compilation.
inline void diagnose(const llvm::Function& function, const llvm::DiagnosticLocation& location,
                     const llvm::Twine& message,
                     llvm::DiagnosticSeverity severity = llvm::DS_Error) {
  function.getContext().diagnose(
      llvm::DiagnosticInfoUnsupported(function, message, location, severity));
}

} // namespace cliffless::plugin
