// work_group_static in a kernel's bitcode. Each is a mutable global. Those of one name are one
// variable, in however many images it is defined.
#pragma once

#include <llvm/IR/GlobalVariable.h>

namespace cliffless {

inline constexpr llvm::StringRef group_static_prefix = "cliffless.group_static.";

inline bool is_group_static(const llvm::GlobalVariable& variable) {
  return variable.getName().starts_with(group_static_prefix);
}

} // namespace cliffless
