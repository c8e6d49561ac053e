#include "compiler/analysis/linear_form.hpp"

#include "compiler/analysis/lane_shapes.hpp"

#include <llvm/IR/Operator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// Shared subexpressions are visited once for each use, so the search must be bounded.
constexpr unsigned depth_limit = 10;

std::uint64_t extended(const APInt& value, Extension extension) {
  return (extension == Extension::sign ? value.sextOrTrunc(64) : value.zextOrTrunc(64))
      .getZExtValue();
}

/// Whether the extension of the result is the operation on the extended operands.
bool commutes(const Instruction& instruction, Extension extension) {
  if (extension == Extension::none) return true;
  return extension == Extension::sign ? instruction.hasNoSignedWrap()
                                      : instruction.hasNoUnsignedWrap();
}

} // namespace

LinearForm LinearForm::of(Value* value, const DataLayout& layout) {
  if (value->getType()->isIntegerTy()) {
    LinearForm form(value->getType()->getIntegerBitWidth());
    form.add(value, Extension::none, 1);
    return form;
  }
  LinearForm form(64);
  while (auto* step = dyn_cast<GEPOperator>(value)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt offset(64, 0);
    if (!step->collectOffset(layout, 64, indices, offset)) break;
    form.constant += offset.getZExtValue();
    for (const auto& [index, scale] : indices)
      form.add(index, Extension::sign, scale.getZExtValue());
    value = step->getPointerOperand();
  }
  form.root = value;
  return form;
}

void LinearForm::add(Value* value, Extension extension, std::uint64_t factor, unsigned depth) {
  if (value->getType()->getIntegerBitWidth() >= bits) extension = Extension::none;
  if (const auto* number = dyn_cast<ConstantInt>(value)) {
    constant += factor * extended(number->getValue(), extension);
    return;
  }
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction && depth < depth_limit &&
      add_operands(*instruction, extension, factor, depth + 1))
    return;

  auto* term = find_if(terms, [&](const Term& other) {
    return other.value == value && other.extension == extension;
  });
  if (term == terms.end()) term = &terms.emplace_back(Term{value, extension, 0});
  term->factor = (term->factor + factor) & maskTrailingOnes<std::uint64_t>(bits);
  if (term->factor == 0) terms.erase(term);
}

bool LinearForm::add_operands(Instruction& instruction, Extension extension, std::uint64_t factor,
                              unsigned depth) {
  const auto add_operand = [&](unsigned index, std::uint64_t by) {
    add(instruction.getOperand(index), extension, by, depth);
    return true;
  };
  const APInt* number = nullptr;
  const bool by_constant =
      isa<BinaryOperator>(instruction) && match(instruction.getOperand(1), m_APInt(number));

  switch (instruction.getOpcode()) {
  case Instruction::Add:
    return commutes(instruction, extension) && add_operand(0, factor) && add_operand(1, factor);
  case Instruction::Sub:
    return commutes(instruction, extension) && add_operand(0, factor) && add_operand(1, -factor);
  case Instruction::Or:
    return cast<PossiblyDisjointInst>(instruction).isDisjoint() && add_operand(0, factor) &&
           add_operand(1, factor);
  case Instruction::Mul:
    return by_constant && commutes(instruction, extension) &&
           add_operand(0, factor * extended(*number, extension));
  case Instruction::Shl:
    return by_constant && number->ult(64) && commutes(instruction, extension) &&
           add_operand(0, factor << number->getZExtValue());
  case Instruction::Trunc: return commutes(instruction, extension) && add_operand(0, factor);
  case Instruction::And:
    return by_constant && number->countr_one() >= bits && add_operand(0, factor);
  case Instruction::AShr:
  case Instruction::LShr:
    return by_constant && instruction.getType()->isIntegerTy(64) && number->ule(64 - bits) &&
           add_quotient(instruction.getOperand(0), number->getZExtValue(), factor, depth);
  case Instruction::SExt:
  case Instruction::ZExt: {
    Value* source = instruction.getOperand(0);
    // What another pass proved of this very extension must not be lost.
    if (is_marked_regular(instruction) && source->getType()->getIntegerBitWidth() < bits)
      return false;
    if (isa<SExtInst>(instruction) && extension == Extension::zero) return false;
    const auto* inner = dyn_cast<OverflowingBinaryOperator>(source);
    const bool is_signed = isa<SExtInst>(instruction) ||
                           (instruction.hasNonNeg() && (!inner || inner->hasNoSignedWrap()));
    add(source, is_signed ? Extension::sign : Extension::zero, factor, depth);
    return true;
  }
  default: return false;
  }
}

/// LLVM spells `int(a + b)` in 64 bits as ((a << 32) + (b << 32)) >> 32.
bool LinearForm::add_quotient(Value* dividend, unsigned shift, std::uint64_t factor,
                              unsigned depth) {
  LinearForm inner(64);
  inner.add(dividend, Extension::none, 1, depth);
  const auto divides = [&](const Term& term) {
    return unsigned(countr_zero(term.factor)) >= shift;
  };
  if (!all_of(inner.terms, divides)) return false;
  for (const Term& term : inner.terms)
    add(term.value, term.extension, factor * (term.factor >> shift), depth);
  constant += factor * (inner.constant >> shift);
  return true;
}

std::uint64_t LinearForm::factor_of(const Value* value) const {
  const auto* term = find_if(terms, [&](const Term& other) { return other.value == value; });
  return term == terms.end() ? 0 : term->factor;
}

LinearForm LinearForm::low_half() const {
  LinearForm half(32);
  half.root = root;
  half.constant = constant;
  for (const Term& term : terms) half.add(term.value, term.extension, term.factor);
  return half;
}

Value* LinearForm::emit_terms(IRBuilderBase& builder) const {
  Value* sum = nullptr;
  for (const Term& term : terms) {
    Value* value = builder.CreateIntCast(term.value, builder.getIntNTy(bits),
                                         term.extension == Extension::sign);
    if (term.factor != 1) value = builder.CreateMul(value, builder.getIntN(bits, term.factor));
    sum = sum ? builder.CreateAdd(sum, value) : value;
  }
  return sum ? sum : builder.getIntN(bits, 0);
}

Value* LinearForm::emit(IRBuilderBase& builder) const {
  Value* sum = emit_terms(builder);
  Value* last = builder.getIntN(bits, constant & maskTrailingOnes<std::uint64_t>(bits));
  if (!root) return constant ? builder.CreateAdd(sum, last) : sum;
  Value* address = terms.empty() ? root : builder.CreatePtrAdd(root, sum);
  return constant ? builder.CreatePtrAdd(address, last) : address;
}

} // namespace cliffless
