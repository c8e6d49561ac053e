#pragma once

#include <llvm/IR/Module.h>

#include <set>

namespace cliffless::plugin {

/// The numbers of the kernels that neither write memory nor print, in the module of a device pass.
/// Lowers its annotations.
std::set<std::size_t> kernels_without_effect(llvm::Module& device);

} // namespace cliffless::plugin
