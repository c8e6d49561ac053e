// Whether a translation unit has used a name, which the table of identifiers tells at no cost for
// each token. That covers every kind of directive and macro, and leaves out comments and skipped
// branches.
#pragma once

#include <clang/Lex/Preprocessor.h>

namespace cliffless::plugin {

/// A precompiled header that uses the name defines this macro.
inline std::string use_macro(llvm::StringRef name) { return ("__cliffless_uses_" + name).str(); }

inline bool was_lexed(const clang::Preprocessor& preprocessor, llvm::StringRef name) {
  const clang::IdentifierTable& table = preprocessor.getIdentifierTable();
  return table.find(name) != table.end();
}

inline bool is_used_in_precompiled_header(clang::Preprocessor& preprocessor, llvm::StringRef name) {
  return preprocessor.isMacroDefined(use_macro(name));
}

inline bool is_used(clang::Preprocessor& preprocessor, llvm::StringRef name) {
  return was_lexed(preprocessor, name) || is_used_in_precompiled_header(preprocessor, name);
}

/// Call this at the end of a header that is being precompiled, which keeps only the identifiers
/// that mean something.
inline void save_use_in_precompiled_header(clang::Preprocessor& preprocessor,
                                           llvm::StringRef name) {
  if (!was_lexed(preprocessor, name)) return;
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  const clang::SourceLocation end = sources.getLocForEndOfFile(sources.getMainFileID());
  clang::MacroInfo* macro = preprocessor.AllocateMacroInfo(end);
  macro->setDefinitionEndLoc(end);
  preprocessor.appendDefMacroDirective(preprocessor.getIdentifierInfo(use_macro(name)), macro);
}

} // namespace cliffless::plugin
