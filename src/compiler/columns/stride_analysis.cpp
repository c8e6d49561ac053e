#include "compiler/columns/stride_analysis.hpp"

#include "compiler/analysis/slice.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include <numeric>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

/// Below this, no product or sum of ours wraps around.
constexpr std::uint64_t greatest_number = std::uint64_t{1} << 30;
constexpr unsigned depth_limit = 8;

constexpr StridedForm anywhere{nullptr, 1, 0};

bool is_join(const Value* value) { return isa_and_present<PHINode, SelectInst>(value); }

StridedForm merged(const StridedForm& a, const StridedForm& b) {
  if (a.root != b.root) return anywhere;
  const std::uint64_t apart = std::abs(a.offset - b.offset);
  return {a.root, std::gcd(std::gcd(a.stride, b.stride), apart), a.offset};
}

} // namespace

StrideAnalysis::StrideAnalysis(Function& function) : layout_(function.getDataLayout()) {
  for (const PointerOperand& operand : pointer_operands(function))
    collect_joins(form_of(operand.address, Extension::none));
  // A stride only ever shrinks to a divisor of itself, so this ends.
  for (bool changed = true; std::exchange(changed, false);)
    for (const auto& [join, extension] : joins_) changed |= update(*join, extension);
}

LinearForm StrideAnalysis::form_of(Value* value, Extension extension) const {
  if (value->getType()->isPointerTy()) return LinearForm::of(value, layout_);
  LinearForm form(64);
  form.add(value, extension, 1);
  return form;
}

void StrideAnalysis::collect_joins(const LinearForm& form) {
  const auto collect = [&](Value* value, Extension extension) {
    if (!is_join(value) || value->getType()->getScalarSizeInBits() > 64 ||
        !strides_.try_emplace({value, extension}).second)
      return;
    auto* join = cast<Instruction>(value);
    joins_.emplace_back(join, extension);
    for (Value* choice : choices_of(*join)) collect_joins(form_of(choice, extension));
  };
  collect(form.root, Extension::none);
  for (const Term& term : form.terms) collect(term.value, term.extension);
}

std::optional<StridedForm> StrideAnalysis::evaluate(const LinearForm& form) const {
  StridedForm strided{form.root, 0, 0};
  if (const auto join = strides_.find({form.root, Extension::none}); join != strides_.end()) {
    if (!join->second) return std::nullopt;
    strided = *join->second;
  }
  bool is_small = magnitude(form.constant) < greatest_number * greatest_number;
  if (is_small) strided.offset += static_cast<std::int64_t>(form.constant);
  for (const Term& term : form.terms) {
    StridedForm inner = anywhere;
    if (const auto join = strides_.find({term.value, term.extension}); join != strides_.end()) {
      if (!join->second) return std::nullopt;
      inner = *join->second;
    }
    is_small = is_small && magnitude(term.factor) < greatest_number &&
               inner.stride < greatest_number && magnitude(inner.offset) < greatest_number &&
               magnitude(strided.offset) < greatest_number * greatest_number;
    if (!is_small) break;
    strided.stride = std::gcd(strided.stride, magnitude(term.factor) * inner.stride);
    strided.offset += static_cast<std::int64_t>(term.factor) * inner.offset;
  }
  if (is_small && magnitude(strided.offset) < greatest_number * greatest_number) return strided;
  return StridedForm{strided.root, 1, 0};
}

bool StrideAnalysis::update(Instruction& join, Extension extension) {
  std::optional<StridedForm>& strided = strides_.at({&join, extension});
  const std::optional<StridedForm> before = strided;
  for (Value* choice : choices_of(join))
    if (!isa<UndefValue>(choice))
      if (const std::optional<StridedForm> chosen = evaluate(form_of(choice, extension)))
        strided = strided ? merged(*strided, *chosen) : *chosen;
  return strided != before;
}

StridedForm StrideAnalysis::of(Value* address) const {
  return evaluate(form_of(address, Extension::none)).value_or(anywhere);
}

std::optional<StridedForm> StrideAnalysis::of_join(const Value* value, Extension extension) const {
  const auto join = strides_.find({value, extension});
  return join == strides_.end() ? std::nullopt : join->second;
}

Value* StrideAnalysis::emit_record(IRBuilderBase& builder, Value* address, std::uint64_t record) {
  const LinearForm form = form_of(address, Extension::none);
  Value* quotient = emit_quotient(builder, form, record, of(address).offset);
  // The address drops an index's highest bits, so the column's must not see them. They may hold a
  // tag. And as they do not count, LLVM may have cleared them in a constant or a shift: `i - 1`
  // becomes `i + 2^57 - 1`.
  const int unused = std::countr_zero(record);
  const auto may_be_tagged = [](const Term& term) {
    return term.extension == Extension::none && is_scattered(term.value);
  };
  const auto may_have_lost_its_sign = [&](const Value& part) {
    const APInt* number = nullptr;
    if (match(&part, m_APInt(number))) return number->getSignificantBits() > 34;
    return part.getType()->isIntegerTy(64) && match(&part, m_LShr(m_Value(), m_APInt(number))) &&
           number->ule(unused) && !isKnownNonNegative(cast<User>(part).getOperand(0), layout_);
  };
  const bool is_in_doubt =
      any_of(form.terms, may_be_tagged) || depends_on(*address, may_have_lost_its_sign);
  const int dropped = is_in_doubt ? unused : 0;
  return dropped ? builder.CreateAShr(builder.CreateShl(quotient, dropped), dropped) : quotient;
}

/// (form - root - offset) / divisor, which must be exact.
Value* StrideAnalysis::emit_quotient(IRBuilderBase& builder, const LinearForm& form,
                                     std::uint64_t divisor, std::int64_t offset) {
  const auto by = static_cast<std::int64_t>(divisor);
  LinearForm quotient(64);
  std::int64_t rest = static_cast<std::int64_t>(form.constant) - offset;
  const auto add_join = [&](Value* join, Extension extension, std::int64_t factor) {
    const StridedForm strided = *of_join(join, extension);
    rest += factor * strided.offset;
    if (strided.stride != 0)
      quotient.terms.push_back({quotient_of(*cast<Instruction>(join), extension), Extension::none,
                                std::uint64_t(factor * std::int64_t(strided.stride) / by)});
  };
  if (is_join(form.root)) add_join(form.root, Extension::none, 1);
  for (const Term& term : form.terms) {
    const auto factor = static_cast<std::int64_t>(term.factor);
    if (factor % by == 0)
      quotient.terms.push_back({term.value, term.extension, std::uint64_t(factor / by)});
    else
      add_join(term.value, term.extension, factor);
  }
  quotient.constant = rest / by;
  return quotient.emit(builder);
}

/// (join - root - offset) / stride, for the join's own strided form.
Value* StrideAnalysis::quotient_of(Instruction& join, Extension extension) {
  Value*& quotient = quotients_[{&join, extension}];
  if (quotient) return quotient;
  const StridedForm strided = *of_join(&join, extension);
  IRBuilder<> builder(&join);
  const auto divided = [&](Value* choice) -> Value* {
    const LinearForm form = form_of(choice, extension);
    if (isa<UndefValue>(choice) || !evaluate(form)) return builder.getInt64(0);
    return emit_quotient(builder, form, strided.stride, strided.offset);
  };

  // The new join is there before its operands, which may lead back to it.
  if (auto* select = dyn_cast<SelectInst>(&join)) {
    Value* zero = builder.getInt64(0);
    Instruction* copy = builder.Insert(SelectInst::Create(select->getCondition(), zero, zero));
    quotient = copy;
    builder.SetInsertPoint(copy);
    for (const unsigned side : {1, 2}) copy->setOperand(side, divided(select->getOperand(side)));
    return copy;
  }
  auto& phi = cast<PHINode>(join);
  PHINode* copy = builder.CreatePHI(builder.getInt64Ty(), phi.getNumIncomingValues());
  quotient = copy;
  for (auto [choice, block] : zip(phi.incoming_values(), phi.blocks())) {
    builder.SetInsertPoint(block->getTerminator());
    const int earlier = copy->getBasicBlockIndex(block);
    copy->addIncoming(earlier >= 0 ? copy->getIncomingValue(earlier) : divided(choice), block);
  }
  return copy;
}

SmallVector<Value*> choices_of(Instruction& join) {
  return SmallVector<Value*>(drop_begin(join.operand_values(), isa<SelectInst>(join) ? 1 : 0));
}

bool is_scattered(const Value* value, unsigned depth) {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || isa<PHINode>(instruction) || depth > depth_limit) return false;
  if (instruction->mayReadFromMemory()) return true;
  if (match(instruction, m_Xor(m_Value(), m_Value())))
    return !isa<Constant>(instruction->getOperand(1));
  const auto product =
      m_CombineOr(m_Mul(m_Value(), m_Value()), m_Add(m_Mul(m_Value(), m_Value()), m_Constant()));
  if (match(instruction, m_CombineOr(m_IRem(product, m_Value()), m_And(product, m_Value()))))
    return true;
  return any_of(drop_begin(instruction->operand_values(), isa<SelectInst>(instruction) ? 1 : 0),
                [&](const Value* operand) { return is_scattered(operand, depth + 1); });
}

} // namespace cliffless
