#pragma once

#include "compiler/ir/kernel.hpp"

#include <llvm/IR/IRBuilder.h>

namespace cliffless {

/// What CPUs share: one thread runs a whole work-group, and code is loaded into the process.
class SimdTarget : public Target {
public:
  void adapt(Kernel& kernel) const override;
  void build_entry_points(Kernel& kernel) const final;
  void lower_output(llvm::Module& module) const final;
  void polish(Kernel& kernel) const final;
  std::string emit(llvm::Module& module, Format format) const final;

protected:
  using Target::Target;

  /// Orders the thread's streaming stores before all later stores.
  virtual void fence_streaming_stores(llvm::IRBuilderBase& builder) const = 0;
};

} // namespace cliffless
