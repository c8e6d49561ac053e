#pragma once

#include "compiler/prepare/formula_set.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>

namespace cliffless {

/// Translates values as they are at one point in the kernel.
class FormulaTranslator {
public:
  using Index = Formula::Index;
  using Operation = Formula::Operation;

  FormulaTranslator(FormulaSet& formulas, const llvm::LoopInfo& loops)
      : condition(formulas.constant(-1)), formulas_(formulas), loops_(loops) {}

  /// Of the choices between pointers, it follows only those that lead to `root`, if there is one.
  /// From the closure itself, it gives the offset.
  Index of(llvm::Value* value, const llvm::Argument* root = nullptr);

  /// Moves to a point where a condition is known to have this outcome.
  void assume(llvm::Value* test, bool outcome, unsigned depth = 0);

  /// Moves to where `pointer` comes from `root`. That decides each choice on its way at which only
  /// one side leads there, and so the choices of indices that go with it.
  void assume_origin(llvm::Value* pointer, const llvm::Argument* root);

  /// What all work-items that get here agree on.
  Index condition;
  /// Whether it takes every plain load from memory, and not just those through a field.
  bool follows_loaded_pointers = false;

private:
  struct Limit {
    Operation operation;
    Index bound;
    unsigned relation = is_equal;
  };

  void restrict(llvm::Value* value, const Limit& limit);
  std::optional<Index> translate(llvm::Value* value, const llvm::Argument* root);
  Index extreme_of(llvm::CmpInst::Predicate wins, unsigned bits, Index a, Index b);
  Index of_parameter(const llvm::Argument& parameter);
  std::optional<Index> distance_of(llvm::GetElementPtrInst& step);
  std::optional<Index> of_step(llvm::GetElementPtrInst& step, const llvm::Argument* root);
  std::optional<Index> of_load(llvm::LoadInst& load);
  std::optional<Index> of_phi(llvm::PHINode& phi, const llvm::Argument* root);
  std::optional<Index> later_iterations(llvm::PHINode& counter, const llvm::Loop& loop,
                                        Index start);

  FormulaSet& formulas_;
  const llvm::LoopInfo& loops_;
  llvm::DenseMap<const llvm::Value*, llvm::SmallVector<Limit, 2>> limits_;
  llvm::DenseMap<const llvm::Value*, bool> outcomes_;
  /// From where a block was entered.
  llvm::DenseMap<const llvm::BasicBlock*, const llvm::BasicBlock*> taken_edges_;
  llvm::DenseMap<std::pair<const llvm::Value*, const llvm::Argument*>, Index> known_;
  unsigned depth_ = 0;
};

/// The pointers of the closure that a pointer may be derived from.
llvm::SmallVector<const llvm::Argument*> roots_of(const llvm::Value* pointer);

} // namespace cliffless
