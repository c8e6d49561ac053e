// The IR of the pass that defines __SYCL_DEVICE_ONLY__.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <set>

namespace cliffless::extract {

/// Removes it from the host's module, and reads it into the same context. Null if the file needed
/// no such pass.
std::unique_ptr<llvm::Module> take_device_module(llvm::Module& host);

/// The numbers of the kernels that neither write memory nor print. Takes the module's annotations.
std::set<std::size_t> kernels_without_effect(llvm::Module& device);

} // namespace cliffless::extract
