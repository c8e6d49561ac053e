// Chooses the integers of a launch that the analysis of records makes constants.
//
//   p[stride * (first + i) + k]     =>     stride, and then k, but never first
//
// Each one that is bound makes the analysis useless for launches with another value.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/columns/steps.hpp"
#include "compiler/ir/item_function.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// A larger factor is the length of a row, and a longer loop does not run over fields.
constexpr std::uint64_t greatest_factor = 256, most_iterations = 32;
constexpr std::uint64_t longest_row = 1 << 24;

/// The integer arithmetic that gives a value, back to parameters and loads.
Slice slice_of(Value* value) {
  return backward_slice(value, [](const Use& operand) {
    return !cast<Instruction>(operand.getUser())->mayReadFromMemory() &&
           operand->getType()->isIntOrPtrTy() && !isa<Constant>(operand);
  });
}

/// As `3 * (y * width + x) + 1` does, whose field is proved only once its bounds are known.
bool scales_in_32_bits(const Term& term) {
  const auto scaled = m_CombineOr(m_Mul(m_Value(), m_Constant()), m_Shl(m_Value(), m_Constant()));
  return term.extension != Extension::none &&
         any_of(slice_of(term.value), [&](Value* part) { return match(part, scaled); });
}

class Chooser {
public:
  Chooser(Function& item, IntegerReader value_of)
      : value_of_(value_of), loops_(DominatorTree(item)) {}

  void consider(const PointerOperand& operand) {
    Type* type = accessed_type(*operand.instruction);
    const auto* pointer = dyn_cast<Argument>(getUnderlyingObject(operand.address, 0));
    if (!type || (pointer && !field_offset(*pointer))) return;
    const DataLayout& layout = operand.instruction->getDataLayout();
    const LinearForm form = LinearForm::of(operand.address, layout);
    const std::uint64_t size = layout.getTypeStoreSize(type);

    std::uint64_t stride = 0;
    for (const Term& term : form.terms)
      if (has_unit_steps(term.value)) stride = std::gcd(stride, magnitude(term.factor));
    if (stride != 0 && stride <= size) return;
    for (const Term& term : form.terms)
      if (stride == 0 ? magnitude(term.factor) <= size : magnitude(term.factor) % stride != 0)
        consider_term(term.value, stride != 0 || scales_in_32_bits(term));
    if (stride == 0 && isa<PHINode>(form.root)) consider_term(form.root, false);
  }

  SmallVector<Argument*> choice() const {
    return map_to_vector(factors_.empty() ? addends_ : factors_,
                         [](Value* integer) { return cast<Argument>(integer); });
  }

private:
  /// The greatest of the closure's integers in a value that nothing else changes.
  std::optional<std::uint64_t> greatest_integer(Value* value) const {
    std::optional<std::uint64_t> greatest;
    for (const Value* part : slice_of(value)) {
      const auto* step = dyn_cast<Instruction>(part);
      if (step ? isa<PHINode>(step) || step->mayReadFromMemory() : !value_of_(part))
        return std::nullopt;
      if (!step) greatest = std::max(greatest, value_of_(part));
    }
    return greatest;
  }

  void add_integers(Slice& chosen, Value* value, std::uint64_t limit) const {
    for (Value* part : slice_of(value))
      if (const std::optional<std::uint64_t> integer = value_of_(part); integer && integer <= limit)
        chosen.insert(part);
  }

  void consider_product(const BinaryOperator& product, std::uint64_t limit) {
    Value* factor = nullptr;
    std::uint64_t least = limit + 1;
    for (Value* operand : product.operands())
      // Zero and one make no records, and may well be an index that starts there.
      if (const auto integer = greatest_integer(operand); integer > 1 && integer < least) {
        factor = operand;
        least = *integer;
      }
    if (factor) add_integers(factors_, factor, limit);
  }

  /// For a term that may hide a field. In what looks like records, even a row's length is of use.
  void consider_term(Value* value, bool suggests_records) {
    // It chooses a field. Other integers only keep 32-bit arithmetic from being proved exact.
    add_integers(addends_, value, greatest_integer(value) ? UINT64_MAX : 0);
    for (Value* part : slice_of(value)) {
      if (const auto* step = dyn_cast<BinaryOperator>(part)) {
        if (step->getOpcode() == Instruction::Mul || step->getOpcode() == Instruction::Shl)
          consider_product(*step, suggests_records ? longest_row : greatest_factor);
        else if (step->getOpcode() == Instruction::Add)
          for (Value* operand : step->operands())
            if (greatest_integer(operand)) add_integers(addends_, operand, greatest_factor);
      }
      const auto* counter = dyn_cast<PHINode>(part);
      if (!counter || !loops_.isLoopHeader(counter->getParent())) continue;
      if (ICmpInst* test = loops_.getLoopFor(counter->getParent())->getLatchCmpInst())
        add_integers(addends_, test, most_iterations);
    }
  }

  IntegerReader value_of_;
  LoopInfo loops_;
  Slice factors_, addends_;
};

} // namespace

SmallVector<Argument*> integers_to_bind(Function& item, IntegerReader value_of) {
  Chooser chooser(item, value_of);
  for (const PointerOperand& operand : pointer_operands(item)) chooser.consider(operand);
  return chooser.choice();
}

} // namespace cliffless
