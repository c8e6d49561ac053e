// Guesses where a kernel's time goes, by weighing each instruction that a launch runs.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/math/math.hpp"
#include "compiler/survey/obstacles.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

using Kind = Hotspot::Kind;

bool is_slow_arithmetic(const Instruction& instruction) {
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return instruction.getOpcode() == Instruction::FDiv ||
         (call && call->getIntrinsicID() == Intrinsic::sqrt) ||
         (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)));
}

/// Its kind, and its cost in multiply-adds of floats.
std::pair<Kind, double> classify(const Instruction& instruction, const Slice& control,
                                 const LaneShapes& shapes) {
  if (is_math_call(instruction) || is_inline_math(instruction))
    return {Kind::math, weight_of(instruction)};
  if (is_slow_arithmetic(instruction)) return {Kind::divisions, 20};
  if (instruction.isAtomic()) return {Kind::atomics, 40};
  if (group_operation(instruction)) return {Kind::cooperation, 20};
  if (isa<LoadInst, StoreInst>(instruction)) return {Kind::accesses, 4};
  if (const auto* branch = dyn_cast<BranchInst>(&instruction);
      branch && branch->isConditional() && !shapes[branch->getCondition()].is_uniform())
    return {Kind::branches, 10};
  if (instruction.getType()->isDoubleTy()) return {Kind::doubles, 2 * weight_of(instruction)};
  if (instruction.getType()->isFloatingPointTy()) return {Kind::latency, weight_of(instruction)};
  if (!control.contains(const_cast<Instruction*>(&instruction)) && !instruction.isTerminator())
    return {Kind::integers, weight_of(instruction)};
  return {Kind::indices, shapes[&instruction].is_uniform() ? 0 : weight_of(instruction)};
}

} // namespace

Hotspot find_hotspot(const Kernel& kernel, const LaunchProfile& profile) {
  const Slice control = address_and_control_slice(*kernel.item);
  const LaneShapes shapes(*kernel.item, 16);
  struct Total {
    double cost = 0, costliest = 0;
    const Instruction* where = nullptr;
  };
  std::map<Kind, Total> totals;
  double all = 0;
  for (const Instruction& instruction : instructions(*kernel.item)) {
    const auto [kind, weight] = classify(instruction, control, shapes);
    const double cost = weight * profile.executions.lookup(instruction.getParent());
    Total& total = totals[kind];
    total.cost += cost;
    all += cost;
    if (cost > total.costliest)
      std::tie(total.costliest, total.where) = std::pair(cost, &instruction);
  }
  const auto& [kind, total] =
      *std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second.cost; });
  if (!total.where) return {};
  return {kind, total.cost / all, line_of(*total.where)};
}

} // namespace cliffless
