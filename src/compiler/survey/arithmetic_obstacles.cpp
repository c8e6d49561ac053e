#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/math/math.hpp"
#include "compiler/survey/obstacles.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

using namespace llvm;

namespace cliffless {
namespace {

constexpr double math_instructions = 20;
/// A double has half the lanes at best, and needs its conversions.
constexpr double double_cost = 3;
constexpr double least_spill_share = 0.3, least_spills = 24;

double operations_in(const Instruction& instruction) {
  if (is_math_call(instruction)) return math_instructions;
  if (const auto* call = dyn_cast<IntrinsicInst>(&instruction))
    return call->getIntrinsicID() == Intrinsic::fma ? 2 : !call->getType()->isVoidTy();
  return isa<BinaryOperator>(instruction);
}

/// Adding floats up in a double is done on purpose.
bool is_wide_sum(const Instruction& instruction) {
  return instruction.getOpcode() == Instruction::FAdd &&
         any_of(instruction.operand_values(), IsaPred<PHINode>) &&
         all_of(instruction.operand_values(), IsaPred<PHINode, FPExtInst>);
}

bool has_only_float_data(const LaunchProfile& profile) {
  bool has_floats = false;
  for (const auto& [segment, use] : profile.arrays)
    for (const Access& access : use.accesses) {
      const Type* type = accessed_type(*access.instruction);
      if (type->isDoubleTy() && access.distinct > 1) return false;
      has_floats |= type->isFloatTy() || type->isHalfTy();
    }
  return has_floats;
}

/// The operations on doubles whose results are rounded to float again.
Slice needless_doubles(Function& item) {
  SmallVector<Value*> roundings;
  for (Instruction& instruction : instructions(item))
    if (isa<FPTruncInst>(instruction)) roundings.push_back(&instruction);
  Slice found = backward_slice(roundings, [](const Use& operand) {
    return isa<Instruction>(operand) && operand->getType()->isDoubleTy();
  });
  found.remove_if([](const Value* value) {
    const auto& step = cast<Instruction>(*value);
    return operations_in(step) == 0 || is_wide_sum(step) || is_inline_math(step);
  });
  return found;
}

} // namespace

double weight_of(const Instruction& instruction) {
  return is_math_call(instruction) ? math_instructions : !isa<PHINode>(instruction);
}

Arithmetic count_arithmetic(const Kernel& kernel, const LaunchProfile& profile) {
  const Slice control = address_and_control_slice(*kernel.item);
  Arithmetic sum;
  for (Instruction& instruction : instructions(*kernel.item)) {
    const double executions = profile.executions.lookup(instruction.getParent());
    sum.instructions += executions * weight_of(instruction);
    if (instruction.getType()->isFloatingPointTy() || !control.contains(&instruction))
      sum.operations += executions * operations_in(instruction);
  }
  return sum;
}

void find_in_arithmetic(const Kernel& kernel, const LaunchProfile& profile,
                        ObstacleCollector& collector) {
  const auto add = [&](Obstacle::Kind kind, const Instruction& instruction, double factor) {
    collector.add({kind}, line_of(instruction),
                  factor * operations_in(instruction) *
                      profile.executions.lookup(instruction.getParent()));
  };
  if (has_only_float_data(profile))
    for (const Value* operation : needless_doubles(*kernel.item))
      add(Obstacle::Kind::doubles, cast<Instruction>(*operation), double_cost);
  if (kernel.target.has_vector_lanes && kernel.lanes > 1 && kernel.disabled.contains(Pass::math))
    for (const Instruction& instruction : instructions(*kernel.item))
      if (is_math_call(instruction)) add(Obstacle::Kind::scalar_math, instruction, kernel.lanes);
}

void find_spills(StringRef assembly, ObstacleCollector& collector) {
  // Each level of loops counts for this many iterations.
  constexpr double iterations = 32;
  double weight = 1, all = 0, spills = 0, deepest = 0, deepest_spills = 0;
  for (const StringRef line : split(assembly, '\n')) {
    if (line.starts_with(".LBB") || line.starts_with("# %bb.")) weight = 1;
    if (unsigned depth = 0; line.contains("Loop") && !line.contains("Child Loop") &&
                            !line.rsplit("Depth=").second.getAsInteger(10, depth))
      weight = std::pow(iterations, depth);
    if (!line.starts_with('\t') || line.starts_with("\t.")) continue;
    all += weight;
    if (weight > deepest) deepest = weight, deepest_spills = 0;
    if (!line.ends_with(" Spill") && !line.ends_with(" Reload")) continue;
    spills += weight;
    deepest_spills += weight == deepest && line.ends_with(" Spill");
  }
  if (deepest_spills >= least_spills && spills >= least_spill_share * all)
    collector.add({.kind = Obstacle::Kind::spills, .count = std::uint64_t(100 * spills / all)});
}

} // namespace cliffless
