// The variables of cliffless/kernel_variables.hpp: work_group_static and device_global.
#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

bool is_device_global(const llvm::GlobalVariable& variable);

/// If the kernel's copy of a global is a work_group_static, defines it as the optimizer expects.
void define_if_group_static(llvm::GlobalVariable& copy, const llvm::GlobalVariable& source);
/// Does so too for those that a function declares without `static`. Nothing may have been inlined.
void define_automatic_group_statics(llvm::Function& copy, const llvm::Function& source);

/// Gives the host the device_globals that only the device pass has named. Theirs is the address by
/// which the runtime knows a variable, and its initial value.
void adopt_device_globals(const llvm::Module& device, llvm::Module& host);

} // namespace cliffless::plugin
