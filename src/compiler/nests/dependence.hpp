#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Function.h>

namespace cliffless {

/// Which parts of a function differ between work-items that differ only in one index. The function
/// must have one return.
class Dependence {
public:
  /// Control flow that depends on the index, from where it starts to where it has reconverged.
  struct Region {
    llvm::BasicBlock* entry;
    llvm::BasicBlock* exit; ///< The first block after it. Null if the paths never meet again.
    llvm::SmallPtrSet<llvm::BasicBlock*, 8> blocks;
    /// Otherwise only the terminator of `entry` is in the region.
    bool entry_is_in_cycle;
  };

  Dependence(llvm::Function& function, const llvm::Argument& index);

  /// All that is in a region counts as dependent, and so do instructions that are newer than this.
  bool contains(const llvm::Value* value) const;
  /// Whether all the work-items get to the instruction together, or none does.
  bool has_uniform_control(const llvm::Instruction& instruction) const;

  /// The outermost ones.
  llvm::SmallVector<Region, 2> regions;

private:
  const llvm::Argument& index_;
  llvm::SmallPtrSet<const llvm::Value*, 32> independent_;
};

} // namespace cliffless
