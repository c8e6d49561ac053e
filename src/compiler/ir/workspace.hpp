#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <string_view>

namespace cliffless {

/// A module in a context of its own, which keeps LLVM's errors instead of ending the process.
class Workspace {
public:
  /// With an empty module.
  Workspace();
  explicit Workspace(std::string_view bitcode);

  llvm::Module& module() { return *module_; }

  std::unique_ptr<llvm::Module> parse(std::string_view bitcode);
  std::string bitcode() const;
  void throw_errors() const;

private:
  std::string errors_;
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

} // namespace cliffless
