// What a kernel prints. The plug-in leaves calls of two functions, which take the arguments of the
// C library's `printf` and `__assert_fail`. They stay calls until the entry point is built.
#pragma once

#include <llvm/IR/Instructions.h>

namespace cliffless {

inline constexpr llvm::StringRef printf_name = "__cliffless_printf",
                                 assert_fail_name = "__cliffless_assert_fail";

/// Such a call runs once for each work-item, even if its arguments are the same for all.
inline bool is_output(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && llvm::is_contained({printf_name, assert_fail_name}, callee->getName());
}

} // namespace cliffless
