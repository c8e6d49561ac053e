#include "compiler/prepare/formula_translator.hpp"

#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/kernel.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace cliffless {
namespace {

using Index = Formula::Index;
using Operation = Formula::Operation;

constexpr unsigned depth_limit = 64, condition_depth_limit = 6;

/// Zero for a type that no formula can hold.
unsigned bits_of(const Value* value) {
  const Type* type = value->getType();
  if (type->isPointerTy()) return 64;
  return type->isIntegerTy() && type->getIntegerBitWidth() <= 64 ? type->getIntegerBitWidth() : 0;
}

unsigned relation_of(CmpInst::Predicate predicate) {
  if (ICmpInst::isEquality(predicate))
    return predicate == CmpInst::ICMP_EQ ? is_equal : is_less | is_greater;
  return (ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate) ? is_less : is_greater) |
         (CmpInst::isTrueWhenEqual(predicate) ? is_equal : 0) |
         (CmpInst::isUnsigned(predicate) ? as_unsigned : 0);
}

std::optional<Operation> operation_of(const BinaryOperator& instruction) {
  using enum Operation;
  switch (instruction.getOpcode()) {
  case Instruction::Add: return add;
  case Instruction::Sub: return sub;
  case Instruction::Mul: return mul;
  case Instruction::UDiv: return udiv;
  case Instruction::SDiv: return sdiv;
  case Instruction::URem: return urem;
  case Instruction::SRem: return srem;
  case Instruction::Shl: return shl;
  case Instruction::LShr: return lshr;
  case Instruction::AShr: return ashr;
  case Instruction::And: return bit_and;
  case Instruction::Or: return cast<PossiblyDisjointInst>(instruction).isDisjoint() ? add : bit_or;
  case Instruction::Xor: return bit_xor;
  default: return std::nullopt;
  }
}

bool leads_to(const Value* value, const Argument* root) {
  return !isa<UndefValue>(value) && (!root || is_contained(roots_of(value), root));
}

} // namespace

SmallVector<const Argument*> roots_of(const Value* pointer) {
  SmallVector<const Argument*> roots;
  for (const Value* object : underlying_objects(pointer))
    if (const auto* parameter = dyn_cast<Argument>(object); parameter && field_offset(*parameter))
      roots.push_back(parameter);
  return roots;
}

Index FormulaTranslator::of(Value* value, const Argument* root) {
  if (!value->getType()->isPointerTy()) root = nullptr;
  if (const auto found = known_.find({value, root}); found != known_.end()) return found->second;
  const unsigned bits = bits_of(value);
  // This is also what a cycle finds.
  Index result = known_[{value, root}] =
      root ? formulas_.any(bits, of_parameter(*root)) : formulas_.any(bits);
  if (depth_ == depth_limit) return result;
  ++depth_;
  result = translate(value, root).value_or(result);
  --depth_;
  for (const Limit& limit : limits_.lookup(value))
    result = formulas_.add(limit.operation, bits, {result, limit.bound}, limit.relation);
  return known_[{value, root}] = result;
}

void FormulaTranslator::assume(Value* test, bool outcome, unsigned depth) {
  Value *left = nullptr, *right = nullptr;
  CmpPredicate predicate;
  if (depth == condition_depth_limit) return;
  if (match(test, m_Not(m_Value(left)))) return assume(left, !outcome, depth + 1);
  if (outcome ? match(test, m_LogicalAnd(m_Value(left), m_Value(right)))
              : match(test, m_LogicalOr(m_Value(left), m_Value(right)))) {
    assume(left, outcome, depth + 1);
    return assume(right, outcome, depth + 1);
  }
  if (const Index whole = of(test); !formulas_.traits(whole).varies) {
    const Index holds =
        outcome ? whole : formulas_.add(Operation::bit_xor, 1, {whole, formulas_.constant(-1)});
    condition = formulas_.add(Operation::bit_and, 1, {condition, holds});
  } else if (match(test, m_ICmp(predicate, m_Value(left), m_Value(right))) && bits_of(left)) {
    const CmpInst::Predicate holds =
        outcome ? CmpInst::Predicate(predicate) : CmpInst::getInversePredicate(predicate);
    restrict(left, {Operation::limit, of(right), relation_of(holds)});
    restrict(right, {Operation::limit, of(left), relation_of(CmpInst::getSwappedPredicate(holds))});
  }
}

void FormulaTranslator::assume_origin(Value* pointer, const Argument* root) {
  while (true) {
    auto* choice = dyn_cast<Instruction>(getUnderlyingObject(pointer, 0));
    if (!isa_and_present<SelectInst, PHINode>(choice) ||
        (isa<PHINode>(choice) && loops_.isLoopHeader(choice->getParent())))
      return;
    const auto ways = to_vector(make_pointer_range(
        make_filter_range(drop_begin(choice->operands(), isa<SelectInst>(choice)),
                          [&](const Use& way) { return leads_to(way, root); })));
    if (ways.size() != 1) return;
    if (auto* phi = dyn_cast<PHINode>(choice)) {
      taken_edges_[phi->getParent()] = phi->getIncomingBlock(*ways[0]);
    } else {
      outcomes_[choice->getOperand(0)] = ways[0]->getOperandNo() == 1;
      assume(choice->getOperand(0), ways[0]->getOperandNo() == 1);
    }
    known_.clear();
    pointer = *ways[0];
  }
}

/// An address is seldom made from the very value that was compared, so this goes on to what that
/// was made from.
void FormulaTranslator::restrict(Value* value, const Limit& limit) {
  if (isa<Constant>(value) || !formulas_.traits(of(value)).varies) return;
  limits_[value].push_back(limit);
  known_.clear();
  const Index limited = of(value);
  Value *source = nullptr, *addend = nullptr;
  const auto is_fixed = [&](Value* part) { return !formulas_.traits(of(part)).has_ids; };
  const auto undo = [&](Operation inverse) {
    restrict(source,
             {Operation::limit, formulas_.add(inverse, bits_of(value), {limited, of(addend)})});
  };
  const auto low_half =
      m_CombineOr(m_And(m_Value(source), m_SpecificInt(UINT32_MAX)),
                  m_AShr(m_Shl(m_Value(source), m_SpecificInt(32)), m_SpecificInt(32)));

  if (match(value, m_AddLike(m_Value(source), m_Value(addend)))) {
    if (is_fixed(source)) std::swap(source, addend);
    if (is_fixed(addend)) undo(Operation::sub);
  } else if (match(value, m_Sub(m_Value(source), m_Value(addend)))) {
    if (is_fixed(addend)) undo(Operation::add);
  } else if (match(value, m_ZExtOrSExt(m_Value(source)))) {
    restrict(source,
             {Operation::limit, formulas_.add(Operation::resize, bits_of(source), {limited})});
  } else if (match(value, m_Trunc(m_Value(source))) && bits_of(source)) {
    restrict(source,
             {Operation::limit_low, formulas_.add(Operation::resize, bits_of(value), {limited})});
  } else if (bits_of(value) == 64 && match(value, low_half)) {
    restrict(source, {Operation::limit_low, formulas_.add(Operation::resize, 32, {limited})});
  }
}

std::optional<Index> FormulaTranslator::translate(Value* value, const Argument* root) {
  const unsigned bits = bits_of(value);
  if (const auto* number = dyn_cast<ConstantInt>(value))
    return formulas_.add(Operation::constant, bits, {}, number->getSExtValue());
  if (isa<ConstantPointerNull>(value)) return formulas_.constant(0);
  if (value == root && !field_offset(*root)) return formulas_.constant(0);
  if (const auto* parameter = dyn_cast<Argument>(value)) return of_parameter(*parameter);
  if (auto* step = dyn_cast<GetElementPtrInst>(value)) return of_step(*step, root);
  if (auto* phi = dyn_cast<PHINode>(value)) return of_phi(*phi, root);
  if (auto* load = dyn_cast<LoadInst>(value)) return of_load(*load);

  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getNumOperands() == 0 ||
      !all_of(instruction->operand_values(), bits_of))
    return std::nullopt;
  const auto operand = [&](unsigned index) { return of(instruction->getOperand(index), root); };
  if (isa<FreezeInst, PtrToIntInst, IntToPtrInst>(value) &&
      bits == bits_of(instruction->getOperand(0)))
    return operand(0);
  if (isa<SExtInst, TruncInst, PtrToIntInst>(value))
    return formulas_.add(Operation::resize, bits, {operand(0)});
  if (isa<ZExtInst>(value)) return formulas_.add(Operation::zext, bits, {operand(0)});
  if (const auto* test = dyn_cast<ICmpInst>(value))
    return formulas_.add(Operation::compare, 1, {operand(0), operand(1)},
                         relation_of(test->getPredicate()));
  if (isa<SelectInst>(value)) {
    if (const auto known = outcomes_.find(instruction->getOperand(0)); known != outcomes_.end())
      return operand(known->second ? 1 : 2);
    if (!leads_to(instruction->getOperand(1), root)) return operand(2);
    if (!leads_to(instruction->getOperand(2), root)) return operand(1);
    return formulas_.add(Operation::select, bits, {operand(0), operand(1), operand(2)});
  }
  if (const auto* extreme = dyn_cast<MinMaxIntrinsic>(value))
    return extreme_of(CmpInst::getNonStrictPredicate(extreme->getPredicate()), bits, operand(0),
                      operand(1));
  const auto* arithmetic = dyn_cast<BinaryOperator>(value);
  const std::optional<Operation> operation = arithmetic ? operation_of(*arithmetic) : std::nullopt;
  if (!operation) return std::nullopt;
  return formulas_.add(*operation, bits, {operand(0), operand(1)},
                       isa<OverflowingBinaryOperator>(value) && arithmetic->hasNoSignedWrap());
}

Index FormulaTranslator::extreme_of(CmpInst::Predicate wins, unsigned bits, Index a, Index b) {
  const auto winner = [&](Index first, Index second) {
    return formulas_.add(Operation::limit, bits, {first, second}, relation_of(wins));
  };
  return formulas_.add(Operation::either, bits, {winner(a, b), winner(b, a)});
}

Index FormulaTranslator::of_parameter(const Argument& parameter) {
  const unsigned bits = bits_of(&parameter);
  if (const std::optional<std::uint32_t> offset = field_offset(parameter))
    return formulas_.add(Operation::field, bits, {}, *offset);
  for (const auto& [first, operation] : {std::pair{Parameter::position, Operation::global_id},
                                         {Parameter::global_range, Operation::global_range},
                                         {Parameter::local_id, Operation::local_id},
                                         {Parameter::local_range, Operation::local_range},
                                         {Parameter::group_id, Operation::group_id}})
    if (const unsigned axis = parameter.getArgNo() - index_of(first); axis < 3)
      return formulas_.add(operation, bits, {}, axis);
  if (parameter.getArgNo() != index_of(Parameter::lane)) return formulas_.any(bits);
  const Index greatest = formulas_.constant(
      module_flag(*parameter.getParent()->getParent(), "cliffless.sub_group_size", 1) - 1);
  return formulas_.add(Operation::bit_and, bits, {formulas_.any(bits), greatest});
}

/// How far a step moves its pointer.
std::optional<Index> FormulaTranslator::distance_of(GetElementPtrInst& step) {
  SmallMapVector<Value*, APInt, 4> indices;
  APInt offset(64, 0);
  if (!step.collectOffset(step.getDataLayout(), 64, indices, offset)) return std::nullopt;
  std::optional<Index> sum;
  if (!offset.isZero() || indices.empty()) sum = formulas_.constant(offset.getSExtValue());
  for (const auto& [index, scale] : indices) {
    if (!bits_of(index)) return std::nullopt;
    Index term = of(index);
    if (!scale.isOne())
      term = formulas_.add(Operation::mul, 64, {term, formulas_.constant(scale.getSExtValue())});
    sum = sum ? formulas_.add(Operation::add, 64, {*sum, term}) : term;
  }
  return sum;
}

std::optional<Index> FormulaTranslator::of_step(GetElementPtrInst& step, const Argument* root) {
  const std::optional<Index> distance = distance_of(step);
  if (!distance) return std::nullopt;
  return formulas_.add(Operation::add, 64, {of(step.getPointerOperand(), root), *distance});
}

std::optional<Index> FormulaTranslator::of_load(LoadInst& load) {
  Value* pointer = load.getPointerOperand();
  const unsigned bits = bits_of(&load);
  const auto* base = dyn_cast<Argument>(getUnderlyingObject(pointer, 0));
  if (!is_contained({8U, 16U, 32U, 64U}, bits)) return std::nullopt;
  if (base && base->getArgNo() == index_of(Parameter::closure))
    return formulas_.add(Operation::element, bits, {of(pointer, base)});
  if (follows_loaded_pointers) {
    if (!load.isSimple()) return std::nullopt;
    return formulas_.add(Operation::load, bits, {of(pointer), of(pointer)});
  }
  if (!base || !field_offset(*base)) return std::nullopt;
  const Index address = of(pointer, base);
  return formulas_.add(Operation::load, bits, {address, of_parameter(*base)},
                       !formulas_.traits(address).has_ids);
}

std::optional<Index> FormulaTranslator::of_phi(PHINode& phi, const Argument* root) {
  if (const BasicBlock* from = taken_edges_.lookup(phi.getParent()))
    return of(phi.getIncomingValueForBlock(from), root);
  const Loop* loop = loops_.getLoopFor(phi.getParent());
  if (loop && loop->getHeader() != phi.getParent()) loop = nullptr;
  const unsigned bits = bits_of(&phi);
  std::optional<Index> start;
  for (auto [choice, block] : zip(phi.incoming_values(), phi.blocks())) {
    if ((loop && loop->contains(block)) || !leads_to(choice, root)) continue;
    const Index chosen = of(choice, root);
    start = start && start != chosen ? formulas_.add(Operation::either, bits, {*start, chosen})
                                     : chosen;
  }
  if (!loop || !start) return start;
  const std::optional<Index> later = later_iterations(phi, *loop, *start);
  return later ? formulas_.add(Operation::either, bits, {*start, *later})
               : formulas_.any(bits, *start);
}

/// What a counter is after its first iteration. Nothing for other variables of a loop.
std::optional<Index> FormulaTranslator::later_iterations(PHINode& counter, const Loop& loop,
                                                         Index start) {
  BasicBlock* latch = loop.getLoopLatch();
  auto* next = latch ? dyn_cast<Instruction>(counter.getIncomingValueForBlock(latch)) : nullptr;
  if (!next) return std::nullopt;
  const unsigned bits = bits_of(&counter);
  std::optional<Index> stride;
  Value* addend = nullptr;
  if (match(next, m_c_Add(m_Specific(&counter), m_Value(addend))))
    stride = of(addend);
  else if (auto* step = dyn_cast<GetElementPtrInst>(next); step && step->getOperand(0) == &counter)
    stride = distance_of(*step);
  // What is known here of a value that changes need not hold for the iterations before.
  const auto is_invariant = [&](Index formula, const Value* value) {
    return !formulas_.traits(formula).varies || (value && loop.isLoopInvariant(value));
  };
  if (!stride || !is_invariant(*stride, addend)) return std::nullopt;

  const bool never_wraps = bits == 64 || next->hasNoSignedWrap();
  Index all = formulas_.add(Operation::progression, bits, {start, *stride}, never_wraps);
  const ICmpInst* test = loop.getLatchCmpInst();
  for (const unsigned side : {0, 1}) {
    const Value* tested = test ? test->getOperand(side) : nullptr;
    if (tested != next && tested != &counter) continue;
    const Index end = of(test->getOperand(1 - side));
    if (!is_invariant(end, test->getOperand(1 - side))) break;
    CmpInst::Predicate goes_on = side ? test->getSwappedPredicate() : test->getPredicate();
    if (latch->getTerminator()->getSuccessor(0) != loop.getHeader())
      goes_on = CmpInst::getInversePredicate(goes_on);
    // With no other way out, the counter must come to its end.
    if (goes_on == CmpInst::ICMP_NE && never_wraps && loop.getExitingBlock() == latch)
      all = formulas_.add(Operation::either, bits, {start, end});
    const Index passed = formulas_.add(Operation::limit, bits, {all, end}, relation_of(goes_on));
    return tested == next ? passed
                          : formulas_.add(Operation::add, bits, {passed, *stride}, never_wraps);
  }
  return all;
}

} // namespace cliffless
