#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

/// Makes the kernel read the address of each device_global, and the device's architecture, from
/// constants that a launch binds as it does specialisation constants. Appends the address of a
/// DeviceValue for each to the host's `ids`.
void add_device_values(llvm::Module& kernel, llvm::Module& host,
                       llvm::SmallVectorImpl<llvm::Constant*>& ids);

} // namespace cliffless::plugin
