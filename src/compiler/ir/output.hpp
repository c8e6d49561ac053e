// What a kernel prints. The plug-in leaves calls of two functions, which take the arguments of the
// C library's `printf` and `__assert_fail`. They stay calls until the entry point is built.
#pragma once

#include <llvm/IR/Value.h>

namespace cliffless {

/// Such a call runs once for each work-item, even if its arguments are the same for all.
bool is_output(const llvm::Value& value);

} // namespace cliffless
