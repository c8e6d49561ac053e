#pragma once

#include <llvm/IR/IRBuilder.h>

namespace cliffless {

/// Rematerialises a value of an item function in another function with the same parameters. The
/// copy cannot trap or be poison, even where the item function would not have got that far.
class PureCopier {
public:
  explicit PureCopier(llvm::IRBuilderBase& builder)
      : builder_(builder), is_exact_(builder.getTrue()) {}

  /// Null if the value depends on memory or on control flow.
  llvm::Value* copy(llvm::Value* value, unsigned depth = 0);
  /// False where a divisor was not positive, and so was replaced.
  llvm::Value* is_exact() const { return is_exact_; }
  /// Must be called whenever the item function has changed.
  void forget() { copies_.clear(); }

private:
  llvm::IRBuilderBase& builder_;
  llvm::Value* is_exact_;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> copies_;
};

} // namespace cliffless
