#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

bool has_long_double(const llvm::Instruction& instruction);

/// Computes the long doubles that follow from constants alone, as the host would. This needs
/// everything inlined.
void fold_long_double(llvm::Module& kernel);

} // namespace cliffless::plugin
