// Finds what keeps a kernel from being fused with others.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/fast_math.hpp"
#include "compiler/ir/output.hpp"
#include "compiler/prepare/prepare.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A part with more might keep the whole from being widened.
constexpr std::uint64_t most_fixed_bytes = 256;

bool has_effect(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return instruction.isAtomic() || instruction.isVolatile() || is_output(instruction) ||
         (call && call->doesNotReturn());
}

bool cooperates(Function& item) {
  const auto uses = [&](Parameter parameter) { return !argument(item, parameter)->use_empty(); };
  return has_barriers(item) || uses_sub_groups(item) || uses(Parameter::local_memory) ||
         uses(Parameter::group_scratch) || uses(Parameter::lane) ||
         any_of(item.getParent()->globals(), std::not_fn(&GlobalVariable::isConstant));
}

bool has_loop_over_memory(Function& item) {
  const LoopInfo loops{DominatorTree(item)};
  return any_of(pointer_operands(item), [&](const PointerOperand& operand) {
    return loops.getLoopFor(operand.instruction->getParent()) &&
           any_of(underlying_objects(operand.address), [](const Value* object) {
             const auto* parameter = dyn_cast<Argument>(object);
             return parameter && field_offset(*parameter);
           });
  });
}

/// Whether `result` is `total op term`, for an operation that gives the same in any order. An
/// extreme of floats that ignores NaNs counts as one, though it may be either zero if both occur.
bool is_unordered_step(const Value& result, const Value* total, const Value* term) {
  const auto takes_both = [&](const Value* value, unsigned first = 0) {
    const auto* step = cast<User>(value);
    const Value *a = step->getOperand(first), *b = step->getOperand(first + 1);
    return (a == total && b == term) || (a == term && b == total);
  };
  if (const auto* step = dyn_cast<BinaryOperator>(&result))
    return step->getType()->isIntegerTy() && step->isCommutative() && takes_both(step);
  if (const auto* call = dyn_cast<IntrinsicInst>(&result))
    return (isa<MinMaxIntrinsic>(call) || call->getIntrinsicID() == Intrinsic::minnum ||
            call->getIntrinsicID() == Intrinsic::maxnum) &&
           takes_both(call);
  const auto* choice = dyn_cast<SelectInst>(&result);
  const auto* test = choice ? dyn_cast<FCmpInst>(choice->getCondition()) : nullptr;
  return test && !test->isCommutative() && takes_both(test) && takes_both(choice, 1) &&
         choice->getOperand(CmpInst::isOrdered(test->getPredicate()) ? 2 : 1) == total;
}

/// Whether `combine(closure, into, from)` only takes such steps from `from[k]` to `into[k]`.
bool combines_in_any_order(Function& combine) {
  if (combine.size() != 1) return false;
  DenseMap<std::pair<const Value*, std::uint64_t>, const Value*> loaded;
  for (const PointerOperand& operand : pointer_operands(combine)) {
    const LinearForm address = LinearForm::of(operand.address, combine.getDataLayout());
    const auto part_of = [&](unsigned state) {
      return loaded.lookup({combine.getArg(state), address.constant});
    };
    const auto* store = dyn_cast<StoreInst>(operand.instruction);
    if (!address.terms.empty()) return false;
    if (isa<LoadInst>(operand.instruction))
      loaded[{address.root, address.constant}] = operand.instruction;
    else if (!store || !is_unordered_step(*store->getValueOperand(), part_of(1), part_of(2)))
      return false;
  }
  return true;
}

FusionObstacle obstacle_of(Module& module, const Signature& signature) {
  using enum FusionObstacle;
  Function& item = *module.getFunction("cliffless.item");
  Function* combine = module.getFunction("cliffless.combine");
  if (any_of(module, [](Function& function) { return any_of(instructions(function), has_effect); }))
    return effects;
  if (signature.reach.is_unbounded) return unknown_memory;
  if (cooperates(item)) return cooperation;
  if (combine && !combines_in_any_order(*combine)) return ordered_reduction;
  if (any_of(instructions(item), uses_fast_math)) return fast_math;
  if (signature.fixed_bytes > most_fixed_bytes || writes_closure(item)) return private_memory;
  return has_loop_over_memory(item) ? loop : none;
}

} // namespace

FusionTraits describe_fusion(Module& module, const Signature& signature) {
  return {.obstacle = obstacle_of(module, signature),
          .has_reductions = module.getFunction("cliffless.combine") != nullptr,
          .indexes_closure =
              !argument(*module.getFunction("cliffless.item"), Parameter::closure)->use_empty()};
}

} // namespace cliffless
