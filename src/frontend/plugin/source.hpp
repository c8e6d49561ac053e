// Places in the program's source, and errors about them.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/Path.h>

#include <string>

namespace cliffless::extract {

inline std::string full_path(const llvm::DIScope& scope) {
  if (llvm::sys::path::is_absolute(scope.getFilename()) || scope.getDirectory().empty())
    return scope.getFilename().str();
  return (scope.getDirectory() + "/" + scope.getFilename()).str();
}

/// A name for the file that does not depend on where the program or Cliffless lies.
inline llvm::StringRef short_path(const llvm::DIScope& scope) {
  return llvm::sys::path::filename(scope.getFilename());
}

/// Fails the compilation. Clang prints the message with the source line.
inline void report_error(const llvm::Function& function, const llvm::DiagnosticLocation& location,
                         const llvm::Twine& message) {
  function.getContext().diagnose(llvm::DiagnosticInfoUnsupported(function, message, location));
}

inline void report_warning(const llvm::Function& function, const llvm::DiagnosticLocation& location,
                           const llvm::Twine& message) {
  function.getContext().diagnose(
      llvm::DiagnosticInfoUnsupported(function, message, location, llvm::DS_Warning));
}

} // namespace cliffless::extract
