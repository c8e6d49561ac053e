#include "compiler/analysis/slice.hpp"
#include "compiler/math/math.hpp"
#include "compiler/survey/obstacles.hpp"

#include <llvm/ADT/SetVector.h>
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

bool is_math_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledFunction() && is_math_function(*call->getCalledFunction());
}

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

bool has_only_float_data(const Behaviour& behaviour) {
  bool has_floats = false;
  for (const auto& [zone, use] : behaviour.arrays)
    for (const Access& access : use.accesses) {
      const Type* type =
          access.writes ? access.instruction->getOperand(isa<StoreInst>(access.instruction) ? 0 : 1)
                              ->getType()
                        : access.instruction->getType();
      if (type->isDoubleTy() && access.distinct > 1) return false;
      has_floats |= type->isFloatTy() || type->isHalfTy();
    }
  return has_floats;
}

/// The operations on doubles whose results are rounded to float again.
SmallSetVector<const Instruction*, 16> needless_doubles(Function& item) {
  SmallSetVector<const Instruction*, 16> found;
  for (const Instruction& instruction : instructions(item))
    if (isa<FPTruncInst>(instruction)) found.insert(&instruction);
  for (std::size_t next = 0; next < found.size(); ++next)
    for (const Value* operand : found[next]->operand_values())
      if (const auto* source = dyn_cast<Instruction>(operand);
          source && source->getType()->isDoubleTy())
        found.insert(source);
  found.remove_if([](const Instruction* instruction) {
    return operations_in(*instruction) == 0 || is_wide_sum(*instruction) ||
           is_inline_math(*instruction);
  });
  return found;
}

} // namespace

double weight_of(const Instruction& instruction) {
  return is_math_call(instruction) ? math_instructions : !isa<PHINode>(instruction);
}

Arithmetic count_arithmetic(const Kernel& kernel, const Behaviour& behaviour) {
  const auto steering = values_that_steer(*kernel.item, Steering::addresses_and_branches);
  Arithmetic sum;
  for (const Instruction& instruction : instructions(*kernel.item)) {
    const double executions = behaviour.executions.lookup(instruction.getParent());
    sum.instructions += executions * weight_of(instruction);
    if (instruction.getType()->isFloatingPointTy() || !steering.contains(&instruction))
      sum.operations += executions * operations_in(instruction);
  }
  return sum;
}

void find_in_arithmetic(const Kernel& kernel, const Behaviour& behaviour, Evidence& evidence) {
  const auto add = [&](Obstacle::Kind kind, const Instruction& instruction, double factor) {
    evidence.add({kind}, line_of(instruction),
                 factor * operations_in(instruction) *
                     behaviour.executions.lookup(instruction.getParent()));
  };
  if (has_only_float_data(behaviour))
    for (const Instruction* instruction : needless_doubles(*kernel.item))
      add(Obstacle::Kind::doubles, *instruction, double_cost);
  if (kernel.target.has_vector_lanes && kernel.lanes > 1 && kernel.disabled.contains(Pass::math))
    for (const Instruction& instruction : instructions(*kernel.item))
      if (is_math_call(instruction)) add(Obstacle::Kind::scalar_math, instruction, kernel.lanes);
}

void find_spills(StringRef assembly, Evidence& evidence) {
  // Each level of loops counts for this many rounds.
  constexpr double rounds = 32;
  double weight = 1, all = 0, spills = 0, deepest = 0, deepest_spills = 0;
  for (const StringRef line : split(assembly, '\n')) {
    if (line.starts_with(".LBB") || line.starts_with("# %bb.")) weight = 1;
    if (unsigned depth = 0; line.contains("Loop") && !line.contains("Child Loop") &&
                            !line.rsplit("Depth=").second.getAsInteger(10, depth))
      weight = std::pow(rounds, depth);
    if (!line.starts_with('\t') || line.starts_with("\t.")) continue;
    all += weight;
    if (weight > deepest) deepest = weight, deepest_spills = 0;
    if (!line.ends_with(" Spill") && !line.ends_with(" Reload")) continue;
    spills += weight;
    deepest_spills += weight == deepest && line.ends_with(" Spill");
  }
  if (deepest_spills >= least_spills && spills >= least_spill_share * all)
    evidence.add({.kind = Obstacle::Kind::spills, .count = std::uint64_t(100 * spills / all)});
}

} // namespace cliffless
