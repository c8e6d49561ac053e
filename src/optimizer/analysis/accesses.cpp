#include "optimizer/analysis/accesses.hpp"

#include "optimizer/item_function.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr StringRef interleaved_mark = "cliffless.interleaved";

std::optional<std::int64_t> likely_stride(const LaneShapes& shapes, const LinearForm& form,
                                          unsigned depth);

/// Looks through what border splitting removes: clamps, wraps and mirrors.
std::optional<std::int64_t> likely_term_stride(const LaneShapes& shapes, Value* value,
                                               unsigned depth) {
  if (shapes[value].is_regular()) return shapes[value].stride;
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || depth > 4) return std::nullopt;
  const auto operand = [&](unsigned index) {
    LinearForm form(32);
    form.add(instruction->getOperand(index), Extension::sign, 1);
    return likely_stride(shapes, form, depth + 1);
  };
  const auto either = [&](unsigned first) -> std::optional<std::int64_t> {
    const std::optional<std::int64_t> a = operand(first), b = operand(first + 1);
    if (!a || !b) return std::nullopt;
    return *a != 0 && (*b == 0 || *a > *b) ? a : b;
  };
  if (isa<MinMaxIntrinsic, SaturatingInst>(instruction)) return either(0);
  if (auto* call = dyn_cast<IntrinsicInst>(instruction);
      call && call->getIntrinsicID() == Intrinsic::abs)
    return operand(0);
  if (isa<SelectInst>(instruction)) {
    const std::optional<std::int64_t> stride = either(1);
    return stride == 0 ? std::nullopt : stride;
  }
  switch (instruction->getOpcode()) {
  case Instruction::SExt:
  case Instruction::ZExt:
  case Instruction::Trunc:
  case Instruction::Freeze:
    return instruction->getOperand(0)->getType()->isIntegerTy(1) ? std::nullopt : operand(0);
  case Instruction::And:
  case Instruction::SRem:
  case Instruction::URem: return operand(1) == 0 ? operand(0) : std::nullopt;
  case Instruction::AShr:
  case Instruction::LShr:
  case Instruction::SDiv:
  case Instruction::UDiv: return operand(0) && operand(1) == 0 ? std::optional(0) : std::nullopt;
  case Instruction::Mul:
    return operand(0) == 0 && operand(1) == 0 ? std::optional(0) : std::nullopt;
  default: return std::nullopt;
  }
}

std::optional<std::int64_t> likely_stride(const LaneShapes& shapes, const LinearForm& form,
                                          unsigned depth) {
  std::optional<std::int64_t> stride = form.root ? shapes[form.root].stride : 0;
  for (const Term& term : form.terms) {
    const std::optional<std::int64_t> step = likely_term_stride(shapes, term.value, depth);
    if (!stride || !step) return std::nullopt;
    stride = SignExtend64(*stride + *step * term.factor, form.bits);
  }
  return stride;
}

} // namespace

std::optional<std::int64_t> likely_stride(const LaneShapes& shapes, Value* address) {
  const LinearForm form = LinearForm::of(address, shapes.blocks().front()->getDataLayout());
  return likely_stride(shapes, form.bits > 32 ? form.low_half() : form, 0);
}

bool is_private(const Value* address) {
  const Value* object = getUnderlyingObjectAggressive(address);
  const auto* parameter = dyn_cast<Argument>(object);
  return isa<AllocaInst>(object) ||
         (parameter && parameter->getArgNo() <= index_of(Parameter::state));
}

void mark_interleaved(Instruction& access) {
  access.setMetadata(interleaved_mark, MDNode::get(access.getContext(), {}));
}

bool is_interleaved(const Instruction& access) { return access.hasMetadata(interleaved_mark); }

} // namespace cliffless
