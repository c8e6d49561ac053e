// Index-set splitting: work-items away from the borders get a body without clamps, wraps or guards.
//
//   a[max(x - 1, 0)]          is_interior:  x - 1 >= 0 && x + 7 < n && x % w + 7 < w
//   if (x < n) ...       =>   interior:     a[x - 1], one branch for all lanes, and a run of
//   b[x % w]                                b that is contiguous
//
// Each simplification adds to the test a condition under which it holds, for every lane and loop
// iteration. The entry point runs the test for each run of lanes, so nothing here needs constant
// extents, and a clamp inside a short loop goes too. Only the first axis matters: whatever depends
// on the others is the same for all lanes. A condition that depends on memory stays as it is.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/passes/interior_test.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Each round frees the operations that used the last round's results, as in min(max(x, 0), n).
constexpr unsigned most_rounds = 6;
constexpr unsigned fewest_runs_in_row = 4;

class Splitter {
public:
  Splitter(const LaneShapes& shapes, InteriorTest& test) : shapes_(shapes), test_(test) {}

  /// What the instruction is in the interior: another value, itself if it is now marked as regular,
  /// or null if nothing is gained.
  Value* split(Instruction& instruction) {
    if (instruction.getNumOperands() == 0 || shapes_[&instruction].is_regular() ||
        is_marked_regular(instruction))
      return nullptr;
    if (auto* comparison = dyn_cast<ICmpInst>(&instruction)) return split_comparison(*comparison);
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) return split_clamp(*call);
    if (isa<SExtInst, ZExtInst>(instruction)) return split_extension(instruction);
    if (isa<BinaryOperator>(instruction)) return split_division(instruction);
    return nullptr;
  }

private:
  using Span = InteriorTest::Span;

  std::optional<std::pair<Span, Span>> spans(Value* left, Value* right) {
    if (!shapes_[left].is_regular() || !shapes_[right].is_regular()) return std::nullopt;
    const std::optional<Span> a = test_.span(left), b = test_.span(right);
    if (!a || !b) return std::nullopt;
    return std::pair(*a, *b);
  }

  bool require_always(CmpInst::Predicate predicate, Value* left, Value* right) {
    const auto both = spans(left, right);
    if (both) test_.require(test_.always(predicate, both->first, both->second));
    return both.has_value();
  }

  /// The answer that lets a select follow the index, or that most work-items give.
  std::optional<bool> interior_answer(ICmpInst& comparison) const {
    if (comparison.isEquality()) return comparison.getPredicate() == CmpInst::ICMP_NE;
    for (User* user : comparison.users())
      if (auto* select = dyn_cast<SelectInst>(user);
          select && !select->getType()->isIntegerTy(1) && select->getType()->isIntOrPtrTy() &&
          select->getType()->getScalarSizeInBits() <= 64) {
        const std::optional<std::int64_t> if_true = likely_stride(shapes_, select->getTrueValue());
        if (if_true != likely_stride(shapes_, select->getFalseValue()))
          return if_true == likely_stride(shapes_, select);
      }
    return std::nullopt;
  }

  Value* split_comparison(ICmpInst& comparison) {
    Value* left = comparison.getOperand(0);
    Value* right = comparison.getOperand(1);
    const Loop* loop = shapes_.loops.getLoopFor(comparison.getParent());
    if (loop && loop->getLatchCmpInst() == &comparison) return split_loop_test(comparison, *loop);
    if (const std::optional<bool> answer = interior_answer(comparison)) {
      const auto predicate = *answer ? comparison.getPredicate() : comparison.getInversePredicate();
      return require_always(predicate, left, right)
                 ? ConstantInt::getBool(comparison.getType(), *answer)
                 : nullptr;
    }
    const auto both = spans(left, right);
    if (!both) return nullptr;
    return mark(comparison,
                test_.has_one_answer(comparison.getPredicate(), both->first, both->second));
  }

  /// Most runs of lanes leave a loop such as `for (i = x; i < n; i += step)` together.
  Value* split_loop_test(ICmpInst& comparison, const Loop& loop) {
    if (shapes_[comparison.getOperand(0)].is_uniform()) comparison.swapOperands();
    const bool exits_if_true =
        cast<BranchInst>(loop.getLoopLatch()->getTerminator())->getSuccessor(0) != loop.getHeader();
    const CmpInst::Predicate predicate =
        exits_if_true ? comparison.getInversePredicate() : comparison.getPredicate();
    if (!shapes_[comparison.getOperand(0)].is_strided() ||
        !shapes_[comparison.getOperand(1)].is_uniform() ||
        (!ICmpInst::isLT(predicate) && !ICmpInst::isLE(predicate)))
      return nullptr;
    const DataLayout& layout = comparison.getDataLayout();
    LinearForm first = LinearForm::of(comparison.getOperand(0), layout);
    for (PHINode& counter : loop.getHeader()->phis()) {
      if (counter.getType() != comparison.getOperand(0)->getType() ||
          first.factor_of(&counter) != 1)
        continue;
      LinearForm step =
          LinearForm::of(counter.getIncomingValueForBlock(loop.getLoopLatch()), layout);
      step.add(&counter, Extension::none, -1);
      first.add(&counter, Extension::none, -1);
      first.add(counter.getIncomingValueForBlock(loop.getLoopPreheader()), Extension::none, 1);
      const std::optional<Span> firsts = test_.span(first), steps = test_.span(step),
                                limit = test_.span(comparison.getOperand(1));
      const auto is_invariant = [&](const Term& term) { return loop.isLoopInvariant(term.value); };
      if (!firsts || !steps || !limit || steps->width + limit->width > 0 ||
          !all_of(first.terms, is_invariant))
        return nullptr;
      const auto* number = dyn_cast<ConstantInt>(steps->low);
      if (number && number->getValue().sle(2 * firsts->width)) return nullptr;
      return mark(comparison, test_.end_together(predicate, *firsts, steps->low, limit->low));
    }
    return nullptr;
  }

  Value* split_clamp(IntrinsicInst& call) {
    if (!isa<MinMaxIntrinsic>(call) && call.getIntrinsicID() != Intrinsic::usub_sat &&
        call.getIntrinsicID() != Intrinsic::abs)
      return nullptr;
    Value* index = call.getArgOperand(0);
    Value* limit = call.getArgOperand(1);
    if (isa<MinMaxIntrinsic>(call) && shapes_[index].is_uniform()) std::swap(index, limit);
    if (!shapes_[index].is_strided() || !shapes_[limit].is_uniform()) return nullptr;

    if (auto* clamp = dyn_cast<MinMaxIntrinsic>(&call))
      return require_always(CmpInst::getNonStrictPredicate(clamp->getPredicate()), index, limit)
                 ? index
                 : nullptr;
    if (call.getIntrinsicID() == Intrinsic::abs)
      return require_always(CmpInst::ICMP_SGE, index, Constant::getNullValue(call.getType()))
                 ? index
                 : nullptr;
    return require_always(CmpInst::ICMP_UGE, index, limit)
               ? IRBuilder<>(&call).CreateSub(index, limit)
               : nullptr;
  }

  Value* split_extension(Instruction& extension) {
    const std::optional<Span> source = test_.span(extension.getOperand(0));
    return source ? mark(extension, test_.never_wraps(*source, isa<SExtInst>(extension))) : nullptr;
  }

  /// Shifts and masks divide by powers of two.
  static Value* divisor_of(Instruction& instruction) {
    if (instruction.isIntDivRem()) return instruction.getOperand(1);
    const auto* number = dyn_cast<ConstantInt>(instruction.getOperand(1));
    if (!number) return nullptr;
    const APInt& value = number->getValue();
    std::uint64_t bits = value.getLimitedValue();
    if (instruction.getOpcode() == Instruction::And)
      bits = value[0] ? value.countr_one() : value.countr_zero();
    else if (instruction.getOpcode() != Instruction::LShr &&
             instruction.getOpcode() != Instruction::AShr)
      return nullptr;
    if (bits >= value.getBitWidth() - 1) return nullptr;
    return ConstantInt::get(number->getType(), APInt::getOneBitSet(value.getBitWidth(), bits));
  }

  Value* split_division(Instruction& instruction) {
    Value* divisor = divisor_of(instruction);
    const auto both = divisor ? spans(instruction.getOperand(0), divisor) : std::nullopt;
    if (!both || both->second.width != 0) return nullptr;
    // Most runs must lie between two multiples of the divisor.
    const auto* number = dyn_cast<ConstantInt>(divisor);
    if (number && number->getValue().sle(2 * both->first.width)) return nullptr;
    const bool is_signed = instruction.getOpcode() == Instruction::SDiv ||
                           instruction.getOpcode() == Instruction::SRem;
    return mark(instruction, test_.has_one_quotient(both->first, both->second.low, is_signed));
  }

  Value* mark(Instruction& instruction, Value* condition) {
    test_.require(condition);
    mark_regular(instruction);
    return &instruction;
  }

  const LaneShapes& shapes_;
  InteriorTest& test_;
};

/// As `lane == 0` is, for which no run of lanes is an interior.
bool is_alike_in_every_run(const LaneShapes& shapes, const Value* value, unsigned depth = 0) {
  const Shape shape = shapes[value];
  if (shape.is_uniform() || (shape.is_regular() && shape.zero_bits >= 32)) return true;
  const auto* instruction = dyn_cast<Instruction>(value);
  return instruction && !isa<PHINode>(instruction) && depth < 6 &&
         all_of(
             instruction->operand_values(),
             [&](const Value* operand) {
               return is_alike_in_every_run(shapes, operand, depth + 1);
             });
}

/// In a work-group with short rows, most runs of lanes touch any border that the local id alone
/// draws.
bool has_an_interior(const Kernel& kernel, const LaneShapes& shapes, Instruction& instruction) {
  if (is_alike_in_every_run(shapes, &instruction)) return false;
  if (!kernel.plan.tile_is_group ||
      kernel.extents[0].value.value_or(0) >= fewest_runs_in_row * kernel.lanes)
    return true;
  const Value* group = argument(*instruction.getFunction(), Parameter::group_id);
  return depends_on(instruction,
                    [&](const Value& source) { return &source == group || isa<PHINode>(source); });
}

/// Returns whether anything changed.
bool split_once(Kernel& kernel, Function& body, InteriorTest& test) {
  LaneShapes shapes(body, kernel.lanes);
  Evolution evolution(body, shapes.dominators, shapes.loops);
  test.use_analyses(shapes, *evolution);

  const Slice control = address_and_control_slice(body);
  const Slice steering = address_and_control_slice(body, Selects::included);
  // Widening divides data by a small constant for less than the frequent borders would cost.
  const auto is_worth_splitting = [&](Instruction& instruction) {
    const auto* divisor =
        instruction.isIntDivRem() ? dyn_cast<ConstantInt>(instruction.getOperand(1)) : nullptr;
    return control.contains(&instruction) && has_an_interior(kernel, shapes, instruction) &&
           (!divisor || divisor->getValue().ugt(16 * kernel.lanes) ||
            steering.contains(&instruction));
  };
  Splitter splitter(shapes, test);
  SmallVector<std::pair<Instruction*, Value*>> changes;
  for (Instruction& instruction : instructions(body))
    if (Value* simpler = is_worth_splitting(instruction) ? splitter.split(instruction) : nullptr)
      changes.emplace_back(&instruction, simpler);

  for (auto [instruction, simpler] : changes) {
    kernel.remark(Pass::split, true, instruction,
                  "work-items away from the borders skip this clamp, wrap or guard");
    if (simpler != instruction) instruction->replaceAllUsesWith(simpler);
  }
  return !changes.empty();
}

/// Folds what the answers decide, and nothing that could disturb a mark.
void fold_decided(Function& body) {
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&body)) {
    for (Instruction& instruction : *block) {
      const auto is_constant = [](const Value* operand) { return isa<ConstantInt>(operand); };
      if (!isa<SelectInst, BinaryOperator, CastInst>(instruction) ||
          none_of(instruction.operand_values(), is_constant))
        continue;
      if (Value* simpler = simplifyInstruction(&instruction, body.getDataLayout()))
        instruction.replaceAllUsesWith(simpler);
    }
    ConstantFoldTerminator(block);
  }
  normalize_control_flow(body);
  erase_dead_code(body);
}

} // namespace

void split_borders(Kernel& kernel) {
  if (kernel.lanes == 1) return;

  ValueToValueMapTy map;
  Function* body = CloneFunction(kernel.item, map);
  body->setName("cliffless.interior");
  InteriorTest test(*body);
  unsigned rounds = 0;
  for (; rounds < most_rounds && split_once(kernel, *body, test); ++rounds) fold_decided(*body);

  Function* is_interior = test.finish();
  if (rounds == 0) {
    body->eraseFromParent();
    is_interior->eraseFromParent();
    return;
  }
  kernel.interior = body;
  kernel.is_interior = is_interior;
  narrow_indices(kernel);
}

} // namespace cliffless
