#pragma once

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pure_copier.hpp"

namespace llvm {
class ScalarEvolution;
} // namespace llvm

namespace cliffless {

/// Builds the function that tells whether a run of lanes may use the interior body. It takes the
/// body's parameters for the first lane, and is the conjunction of what is required of it.
class InteriorTest {
public:
  /// What a value of the body can be, in any lane and any iteration of its loops: `low` to `low +
  /// width`, modulo its type. `low` is computed in the test.
  struct Span {
    llvm::Value* low;
    std::uint64_t width;
  };

  explicit InteriorTest(llvm::Function& body);

  /// Must be called whenever the body has changed.
  void use_analyses(const LaneShapes& shapes, llvm::ScalarEvolution& evolution);

  /// Nothing if the value depends on memory, is varying, or spans too much.
  std::optional<Span> span(llvm::Value* value, unsigned depth = 0);

  std::optional<Span> span(const LinearForm& form);

  llvm::Value* always(llvm::CmpInst::Predicate predicate, Span left, Span right);
  llvm::Value* has_one_answer(llvm::CmpInst::Predicate predicate, Span left, Span right);
  llvm::Value* never_wraps(Span span, bool is_signed);
  llvm::Value* has_one_quotient(Span dividend, llvm::Value* divisor, bool is_signed);

  /// Whether counters that start in `first` and rise by `step` all fail `counter predicate limit`
  /// in the same iteration. The predicate is a "less".
  llvm::Value* end_together(llvm::CmpInst::Predicate predicate, Span first, llvm::Value* step,
                            llvm::Value* limit);

  void require(llvm::Value* condition);
  llvm::Function* finish();

private:
  std::optional<Span> span_in_loop(llvm::PHINode& counter, unsigned depth);
  llvm::Value* high(Span span);

  llvm::Function* test_;
  llvm::IRBuilder<> builder_;
  PureCopier first_lane_;
  llvm::Value* holds_;
  const LaneShapes* shapes_ = nullptr;
  llvm::ScalarEvolution* evolution_ = nullptr;
};

} // namespace cliffless
