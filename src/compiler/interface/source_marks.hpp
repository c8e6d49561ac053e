// What the plug-in notes about each function of a kernel. The marks are annotations of the
// function's DISubprogram, so an instruction's source line leads to them after inlining and
// linking.
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>

namespace cliffless {

/// Whose code a function is. Its namespace decides, wherever its file lies.
inline constexpr llvm::StringRef sycl_mark = "cliffless.sycl",
                                 standard_library_mark = "cliffless.std";

/// A pragma in the function, or a flag of its file, forbids fusing more than Clang has.
inline constexpr llvm::StringRef no_contract_mark = "cliffless.no_contract";

/// The function is the loop that runs recursive ones, which are inlined into it.
inline constexpr llvm::StringRef recursion_mark = "cliffless.recursion";

inline llvm::MDNode* make_mark(llvm::LLVMContext& context, llvm::StringRef mark) {
  return llvm::MDNode::get(context,
                           {llvm::MDString::get(context, mark), llvm::MDString::get(context, "")});
}

inline bool has_mark(const llvm::DILocalScope& scope, llvm::StringRef mark) {
  const llvm::DINodeArray marks = scope.getSubprogram()->getAnnotations();
  return marks && any_of(marks->operands(), [&](const llvm::MDOperand& one) {
           return llvm::cast<llvm::MDNode>(one)->getOperand(0).equalsStr(mark);
         });
}

/// Ours or the C++ library's, and so not the program's own.
inline bool is_in_library(const llvm::DILocalScope& scope) {
  return has_mark(scope, sycl_mark) || has_mark(scope, standard_library_mark);
}

inline bool is_in_recursion(const llvm::DILocation* line) {
  for (; line; line = line->getInlinedAt())
    if (has_mark(*line->getScope(), recursion_mark)) return true;
  return false;
}

} // namespace cliffless
