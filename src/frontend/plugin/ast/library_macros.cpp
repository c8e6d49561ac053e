// The device pass has the host's triple, so Eigen would take it for an x86 CPU. These settings give
// it the scalar code that it chooses by itself under CUDA.
#include "frontend/plugin/ast/library_macros.hpp"

namespace cliffless::plugin {
namespace {

using namespace clang;

/// Empty unless the macro stands for one number, perhaps through other macros.
std::string number_of(Preprocessor& preprocessor, StringRef name) {
  llvm::SmallPtrSet<const MacroInfo*, 4> seen;
  for (const IdentifierInfo* identifier = preprocessor.getIdentifierInfo(name); identifier;) {
    const MacroInfo* macro = preprocessor.getMacroInfo(identifier);
    if (!macro || macro->getNumTokens() != 1 || !seen.insert(macro).second) break;
    const Token& token = macro->getReplacementToken(0);
    if (token.is(tok::numeric_constant)) return preprocessor.getSpelling(token);
    identifier = token.getIdentifierInfo();
  }
  return "";
}

} // namespace

std::vector<std::string> library_macros(Preprocessor& host) {
  // Without vectors, Eigen would also align its types less.
  const std::string heap = number_of(host, "EIGEN_MAX_ALIGN_BYTES"),
                    fixed = number_of(host, "EIGEN_MAX_STATIC_ALIGN_BYTES");
  if (heap.empty() || fixed.empty()) return {};
  return {"EIGEN_MAX_ALIGN_BYTES=" + heap, "EIGEN_MAX_STATIC_ALIGN_BYTES=" + fixed,
          "EIGEN_DONT_VECTORIZE=",
          // These two are inline assembly.
          "EIGEN_ASM_COMMENT(text)=", "EIGEN_OPTIMIZATION_BARRIER(value)=",
          // Products from this size on are blocked for the caches, in memory that they allocate.
          "EIGEN_CACHEFRIENDLY_PRODUCT_THRESHOLD=1024"};
}

} // namespace cliffless::plugin
