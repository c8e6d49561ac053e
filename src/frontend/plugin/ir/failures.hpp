// What ends a kernel as a failed assertion does. A failure first holds only what was expected, and
// gets its source line once it has been inlined into the program's own code.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cliffless::plugin {

/// `expectation` stands where an assertion's message has its condition.
void emit_failure(llvm::IRBuilderBase& builder, const llvm::Twine& expectation);

/// Makes a failure of each `throw`, std::abort and std::terminate. The function has no `invoke`.
void replace_throws(llvm::Function& function);

bool has_failures(const llvm::Module& kernel);

/// Makes each failure a failed assertion, on the innermost line that is in no library.
void lower_failures(llvm::Module& kernel);

/// Takes the condition, the file, the line and the function.
void emit_assert_fail(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> report);

} // namespace cliffless::plugin
