#include "compiler/analysis/accesses.hpp"

#include "compiler/ir/item_function.hpp"

#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

constexpr StringRef interleaved_mark = "cliffless.interleaved",
                    privatized_mark = "cliffless.privatized",
                    shared_address_mark = "cliffless.shared_address";

/// Shorter pieces gain too little over a gather.
constexpr unsigned shortest_piece = 4;
constexpr unsigned depth_limit = 5;

using Stride = std::optional<std::int64_t>;

/// Lanes that choose between values which they share have no reason to choose alike.
Stride unless_zero(Stride stride) { return stride == 0 ? std::nullopt : stride; }

/// The spellings of a mask that rounds down to a multiple of some power of two.
auto high_mask() {
  return m_CombineOr(m_CombineOr(m_Neg(m_Value()), m_Not(m_Value())),
                     m_Shl(m_Negative(), m_Value()));
}

/// Looks through what keeps a stride for most lanes: clamps, wraps, mirrors and divisions.
class StrideEstimator {
public:
  StrideEstimator(const LaneShapes& shapes, Guess guess)
      : length(shapes.lanes()), shapes_(shapes), guess_(guess) {}

  Stride of_sum(const LinearForm& form, unsigned depth = 0) {
    Stride stride = form.root ? shapes_[form.root].stride : 0;
    for (const Term& term : form.terms) {
      const Stride step = stride ? of_term(term.value, depth) : std::nullopt;
      if (!step) return std::nullopt;
      stride = SignExtend64(*stride + *step * term.factor, form.bits);
    }
    return stride;
  }

  unsigned length;

private:
  Stride of_operand(Value* operand, unsigned depth) {
    LinearForm form(32);
    form.add(operand, Extension::sign, 1);
    return of_sum(form, depth + 1);
  }

  /// Notes that a value with this stride starts afresh at each multiple of the period.
  void break_at(std::uint64_t period, std::int64_t stride) {
    if (stride == 0) return;
    const std::uint64_t step = std::abs(stride);
    while (length > 1 && period % (length * step) != 0 && period < 4 * length * step) length /= 2;
  }

  Stride of_mask(const APInt& mask, std::int64_t stride) {
    const unsigned low = mask.countr_zero(), high = low + mask.lshr(low).countr_one();
    if (low >= 32 || stride == 0) return 0;
    const bool drops_the_lanes = (1LL << low) > std::abs(stride);
    if (drops_the_lanes || high < 32) break_at(1ULL << (drops_the_lanes ? low : high), stride);
    return drops_the_lanes ? 0 : stride;
  }

  Stride of_division(Instruction& division, std::int64_t dividend) {
    const unsigned opcode = division.getOpcode();
    const bool is_remainder = opcode == Instruction::SRem || opcode == Instruction::URem;
    const auto* number = dyn_cast<ConstantInt>(division.getOperand(1));
    if (!number) return is_remainder || opcode == Instruction::And ? dividend : 0;
    if (opcode == Instruction::And) return of_mask(number->getValue(), dividend);
    const std::int64_t divisor = division.isShift() ? 1LL << number->getLimitedValue(32)
                                                    : number->getLimitedValue(UINT32_MAX);
    if (divisor == 0) return std::nullopt;
    if (dividend % divisor == 0) return is_remainder ? 0 : dividend / divisor;
    break_at(divisor, dividend);
    return is_remainder ? dividend : 0;
  }

  /// As in the partner `i ^ step` of a sorting network, or `high << n | low`. Bits that all lanes
  /// share probably lie above those in which they differ.
  Stride of_bit_fields(Instruction& operation, Stride left, Stride right) {
    if (!left || !right || (*left != 0 && *right != 0)) return std::nullopt;
    if (const APInt* bits = nullptr; match(operation.getOperand(1), m_APInt(bits)))
      break_at(1ULL << std::min(bits->countr_zero(), 32U), *left);
    return length > 1 ? Stride(*left + *right) : std::nullopt;
  }

  /// A counter keeps the stride that it starts with, if all lanes take the same step.
  Stride of_counter(PHINode& counter, unsigned depth) {
    const Loop* loop = shapes_.loops.getLoopFor(counter.getParent());
    LinearForm step(32);
    step.add(counter.getIncomingValueForBlock(loop->getLoopLatch()), Extension::sign, 1);
    const auto is_shared = [&](const Term& term) {
      return term.value == &counter ? term.factor == 1 : shapes_[term.value].is_uniform();
    };
    if (step.factor_of(&counter) != 1 || !all_of(step.terms, is_shared)) return std::nullopt;
    return of_operand(counter.getIncomingValueForBlock(loop->getLoopPreheader()), depth);
  }

  Stride of_term(Value* value, unsigned depth) {
    if (shapes_[value].is_regular()) return shapes_[value].stride;
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || depth >= depth_limit) return std::nullopt;
    const auto operand = [&](unsigned index) {
      return of_operand(instruction->getOperand(index), depth);
    };
    const auto either = [&](unsigned first) -> Stride {
      const Stride a = operand(first), b = operand(first + 1);
      if (!a || !b) return std::nullopt;
      return *a != 0 && (*b == 0 || *a > *b) ? a : b;
    };
    if (isa<MinMaxIntrinsic, SaturatingInst>(instruction)) return either(0);
    if (auto* call = dyn_cast<IntrinsicInst>(instruction);
        call && call->getIntrinsicID() == Intrinsic::abs)
      return operand(0);
    const unsigned opcode = instruction->getOpcode();
    if (opcode == Instruction::PHI && shapes_.loops.isLoopHeader(instruction->getParent()))
      return of_counter(cast<PHINode>(*instruction), depth);
    if (guess_ == Guess::to_be_tested) {
      if (Value* index = nullptr, *mask = nullptr;
          match(instruction, m_c_And(m_Value(index), m_CombineAnd(m_Value(mask), high_mask()))) &&
          shapes_[mask].is_uniform())
        return of_operand(index, depth) ? Stride(0) : std::nullopt;
      if (opcode == Instruction::And && shapes_[instruction->getOperand(0)].is_uniform())
        return operand(1);
      if (opcode == Instruction::Or || opcode == Instruction::Xor)
        return of_bit_fields(*instruction, operand(0), operand(1));
      if (opcode == Instruction::Shl && operand(0) == 0 && operand(1) == 0) return 0;
      if (opcode == Instruction::PHI && instruction->getNumOperands() == 2)
        return unless_zero(either(0));
    }
    switch (opcode) {
    case Instruction::Select: return unless_zero(either(1));
    case Instruction::SExt:
    case Instruction::ZExt:
    case Instruction::Trunc:
    case Instruction::Freeze:
      return instruction->getOperand(0)->getType()->isIntegerTy(1) ? std::nullopt : operand(0);
    case Instruction::And:
    case Instruction::SRem:
    case Instruction::URem:
    case Instruction::AShr:
    case Instruction::LShr:
    case Instruction::SDiv:
    case Instruction::UDiv: {
      const Stride dividend = operand(0);
      return dividend && operand(1) == 0 ? of_division(*instruction, *dividend) : std::nullopt;
    }
    case Instruction::Mul: return operand(0) == 0 && operand(1) == 0 ? Stride(0) : std::nullopt;
    default: return std::nullopt;
    }
  }

  const LaneShapes& shapes_;
  Guess guess_;
};

} // namespace

LikelyPieces likely_pieces(const LaneShapes& shapes, Value* address, Guess guess) {
  const LinearForm form = LinearForm::of(address, shapes.blocks().front()->getDataLayout());
  StrideEstimator estimator(shapes, guess);
  const Stride stride = estimator.of_sum(form.bits > 32 ? form.low_half() : form);
  return {stride, estimator.length};
}

std::optional<std::int64_t> likely_stride(const LaneShapes& shapes, Value* address) {
  return likely_pieces(shapes, address).stride;
}

bool is_dense(std::optional<std::int64_t> stride, const Instruction& access) {
  return stride && *stride != 0 && std::uint64_t(std::abs(*stride)) <= 4 * access_size(access);
}

bool is_likely_in_pieces(const LaneShapes& shapes, Instruction& access) {
  const auto [stride, length] = likely_pieces(shapes, *address_of(access), Guess::to_be_tested);
  return length >= shortest_piece &&
         (stride == access_size(access) || (stride == 0 && isa<LoadInst>(access)));
}

std::optional<RecurKind> reduction_kind(const AtomicRMWInst& update) {
  switch (update.getOperation()) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub: return RecurKind::Add;
  case AtomicRMWInst::And: return RecurKind::And;
  case AtomicRMWInst::Or: return RecurKind::Or;
  case AtomicRMWInst::Xor: return RecurKind::Xor;
  case AtomicRMWInst::Max: return RecurKind::SMax;
  case AtomicRMWInst::Min: return RecurKind::SMin;
  case AtomicRMWInst::UMax: return RecurKind::UMax;
  case AtomicRMWInst::UMin: return RecurKind::UMin;
  case AtomicRMWInst::FAdd:
  case AtomicRMWInst::FSub: return RecurKind::FAdd;
  case AtomicRMWInst::FMax: return RecurKind::FMax;
  case AtomicRMWInst::FMin: return RecurKind::FMin;
  default: return std::nullopt;
  }
}

bool is_unordered(const AtomicRMWInst& update) {
  return reduction_kind(update) && update.use_empty() && !update.isVolatile() &&
         update.getOrdering() == AtomicOrdering::Monotonic && !update.getType()->isVectorTy();
}

AtomicRMWInst::BinOp merge_operation(const AtomicRMWInst& update) {
  switch (update.getOperation()) {
  case AtomicRMWInst::Sub: return AtomicRMWInst::Add;
  case AtomicRMWInst::FSub: return AtomicRMWInst::FAdd;
  default: return update.getOperation();
  }
}

void mark_privatized(Instruction& update) {
  update.setMetadata(privatized_mark, MDNode::get(update.getContext(), {}));
}

bool is_privatized(const Instruction& instruction) {
  return instruction.hasMetadata(privatized_mark);
}

void mark_shared_address(Instruction& update) {
  update.setMetadata(shared_address_mark, MDNode::get(update.getContext(), {}));
}

bool has_shared_address(const Instruction& instruction) {
  return instruction.hasMetadata(shared_address_mark);
}

bool is_plain(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) return load->isSimple();
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return store->isSimple();
  return !instruction.mayReadOrWriteMemory() && !isa<AllocaInst, UnreachableInst>(instruction);
}

bool is_invariant_load(const Instruction& instruction) {
  return isa<LoadInst>(instruction) && instruction.hasMetadata(LLVMContext::MD_invariant_load);
}

bool may_alias(const Instruction& a, const Instruction& b) {
  return !is_invariant_load(a) && !is_invariant_load(b) &&
         ScopedNoAliasAAResult::mayAliasInScopes(a.getMetadata(LLVMContext::MD_alias_scope),
                                                 b.getMetadata(LLVMContext::MD_noalias));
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
