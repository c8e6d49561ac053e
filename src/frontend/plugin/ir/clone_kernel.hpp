#pragma once

#include <llvm/IR/Module.h>

namespace cliffless::plugin {

/// The one entry point that every kernel has.
inline constexpr llvm::StringRef item_entry = "cliffless.item";

/// A SYCL_EXTERNAL function's image is exported, and called, under its symbol with this prefix.
inline constexpr llvm::StringRef external_prefix = "__cliffless_external.";

struct EntryPoint {
  llvm::StringRef name;
  llvm::Function* function; ///< In the host's module.
};

/// A kernel in a module of its own, which shares the host's LLVMContext.
struct KernelModule {
  std::unique_ptr<llvm::Module> module;
  /// The user's operator() in the host's module, or the first entry point if there is none.
  const llvm::Function* user_function = nullptr;
  /// The same function in the source lines of the kernel's module.
  const llvm::DISubprogram* user_source = nullptr;
};

/// Clones what the entry points reach on a device, stripped of the host's instrumentation, at a
/// cost in proportion to the kernel. Each function of the clone has a DISubprogram, and each call a
/// source line. The clone may still hold things that a device cannot run.
KernelModule clone_kernel(llvm::ArrayRef<EntryPoint> entry_points);

/// A clone for a debugger, with all of the host's debug information on it. Its variables stay in
/// memory, so it may name what a device cannot run, in code that never runs.
std::unique_ptr<llvm::Module> clone_for_debugger(llvm::ArrayRef<EntryPoint> entry_points);

/// Erases the functions and variables that the entry points do not reach.
void erase_dead_globals(llvm::Module& kernel);

} // namespace cliffless::plugin
