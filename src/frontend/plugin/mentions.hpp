// Whether a translation unit has used a name, which the table of identifiers tells at no cost for
// each token. That covers every kind of directive and macro, and leaves out comments and skipped
// branches.
#pragma once

#include <clang/Lex/Preprocessor.h>

namespace cliffless::extract {

inline std::string mention_macro(llvm::StringRef name) {
  return ("__cliffless_mentions_" + name).str();
}

inline bool was_lexed(const clang::Preprocessor& preprocessor, llvm::StringRef name) {
  const clang::IdentifierTable& table = preprocessor.getIdentifierTable();
  return table.find(name) != table.end();
}

inline bool is_mentioned_in_precompiled_header(clang::Preprocessor& preprocessor,
                                               llvm::StringRef name) {
  return preprocessor.isMacroDefined(mention_macro(name));
}

inline bool is_mentioned(clang::Preprocessor& preprocessor, llvm::StringRef name) {
  return was_lexed(preprocessor, name) || is_mentioned_in_precompiled_header(preprocessor, name);
}

/// Call this at the end of a header that is being precompiled, which keeps only the identifiers
/// that mean something.
inline void precompile_mention(clang::Preprocessor& preprocessor, llvm::StringRef name) {
  if (!was_lexed(preprocessor, name)) return;
  const clang::SourceManager& sources = preprocessor.getSourceManager();
  const clang::SourceLocation end = sources.getLocForEndOfFile(sources.getMainFileID());
  clang::MacroInfo* macro = preprocessor.AllocateMacroInfo(end);
  macro->setDefinitionEndLoc(end);
  preprocessor.appendDefMacroDirective(preprocessor.getIdentifierInfo(mention_macro(name)), macro);
}

} // namespace cliffless::extract
