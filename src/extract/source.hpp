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

/// For our headers and the C++ library's, the path from "include/" on. Empty for the user's files.
inline std::string library_path(const llvm::DIScope& scope) {
  const std::string path = "/" + full_path(scope);
  for (const char* folder : {"/include/sycl/", "/include/cliffless/", "/include/c++/"})
    if (const auto start = path.rfind(folder); start != std::string::npos)
      return path.substr(start + 1);
  return {};
}

inline bool is_in_library(const llvm::DIScope& scope) { return !library_path(scope).empty(); }

/// A name for the file that does not depend on where the program or Cliffless lies.
inline std::string short_path(const llvm::DIScope& scope) {
  std::string path = library_path(scope);
  return path.empty() ? llvm::sys::path::filename(scope.getFilename()).str() : path;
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
