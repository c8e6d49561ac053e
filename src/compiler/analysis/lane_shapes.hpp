// Divergence analysis: how each value differs between the work-items in the lanes of one vector.
// A "run" is the group of neighbouring work-items that one vector holds.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace cliffless {

/// A value is regular if each active lane holds `first + lane * stride`, modulo its width, where
/// `first` is what the same operations give for lane 0, active or not. Pointers count bytes.
struct Shape {
  std::optional<std::int64_t> stride; ///< None: the value is varying.
  unsigned zero_bits = 0;             ///< `first` is a multiple of 2^zero_bits.

  bool is_regular() const { return stride.has_value(); }
  bool is_uniform() const { return stride == 0; }
  bool is_strided() const { return is_regular() && !is_uniform(); }
  bool operator==(const Shape&) const = default;
};

/// Records a proof that the lanes of a regular operand stay together in this operation: an
/// extension does not wrap, a division has one quotient, a comparison has one answer. LLVM's passes
/// do not maintain the mark, so none may run before widening has used it.
void mark_regular(llvm::Instruction& instruction);
bool is_marked_regular(const llvm::Instruction& instruction);

/// A run of lanes starts at a multiple of their number, unless this says otherwise.
void allow_any_start(llvm::Function& item);

/// The shapes in an item function whose lanes lie along `axis`. The
/// function's loops must be reducible, and in LoopSimplify and LCSSA form.
class LaneShapes {
public:
  LaneShapes(llvm::Function& item, unsigned lanes, unsigned axis = 0);

  /// Values that are newer than the analysis count as varying.
  Shape operator[](const llvm::Value* value) const;
  /// Whether lanes may leave the loop at different times.
  bool is_divergent(const llvm::Loop& loop) const { return divergent_loops_.contains(&loop); }
  /// Whether all lanes lie between two neighbouring multiples of 2^bits.
  bool is_within_block(Shape shape, unsigned bits) const;
  unsigned lanes() const { return lanes_; }
  /// The blocks with each before its successors, back edges aside.
  llvm::ArrayRef<llvm::BasicBlock*> blocks() const { return blocks_; }
  unsigned rank(const llvm::BasicBlock* block) const { return ranks_.lookup(block); }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;

private:
  Shape shape_of(llvm::Instruction& instruction) const;
  Shape shape_of_phi(llvm::PHINode& phi) const;
  Shape shape_of_arithmetic(llvm::Instruction& instruction) const;
  Shape shape_of_division(llvm::Instruction& instruction, const llvm::APInt* divisor,
                          bool is_quotient) const;
  bool is_bound_between_runs(const llvm::ICmpInst& comparison) const;
  void propagate_divergence(llvm::BasicBlock& branch);

  unsigned lanes_;
  llvm::SmallVector<llvm::BasicBlock*> blocks_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> ranks_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> divergent_branches_;
  /// Where lanes arrive by different paths or at different times.
  llvm::SmallPtrSet<const llvm::BasicBlock*, 8> joins_;
  llvm::SmallPtrSet<const llvm::Loop*, 4> divergent_loops_;
};

} // namespace cliffless
