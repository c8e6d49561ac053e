#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Module.h>

#include <memory>

namespace cliffless::extract {

struct EntryPoint {
  llvm::StringRef name;
  llvm::Function* function; ///< In the host's module.
};

/// A kernel in a module of its own, which shares the host's LLVMContext.
struct Kernel {
  std::unique_ptr<llvm::Module> module;
  /// The user's operator() in the host's module, or the first entry point if there is none.
  const llvm::Function* user_function = nullptr;
  /// The same function in the source lines of the kernel's module.
  const llvm::DISubprogram* user_source = nullptr;
};

/// Copies what the entry points reach on a device, stripped of the host's instrumentation, at a
/// cost in proportion to the kernel. Each function of the copy has a DISubprogram, and each call a
/// source line. The copy may still hold things that a device cannot run.
Kernel copy_kernel(llvm::ArrayRef<EntryPoint> entry_points);

/// A copy for a debugger, with all of the host's debug information on it. Its variables stay in
/// memory, so it may name what a device cannot run, in code that never runs.
std::unique_ptr<llvm::Module> copy_with_variables(llvm::ArrayRef<EntryPoint> entry_points);

/// Erases the functions and variables that the entry points do not reach.
void erase_unreached(llvm::Module& kernel);

} // namespace cliffless::extract
