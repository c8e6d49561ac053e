#include "optimizer/passes/interior_test.hpp"

#include "optimizer/item_function.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned depth_limit = 32;
/// A wider span would leave little of any range as its interior.
constexpr std::uint64_t widest_span = 1024;

} // namespace

InteriorTest::InteriorTest(Function& body)
    : test_(Function::Create(FunctionType::get(Type::getInt1Ty(body.getContext()),
                                               body.getFunctionType()->params(), false),
                             GlobalValue::InternalLinkage, "cliffless.is_interior",
                             body.getParent())),
      builder_(BasicBlock::Create(body.getContext(), "", test_)), holds_(builder_.getTrue()) {
  for (auto [own, bodys] : zip(test_->args(), body.args())) own.setName(bodys.getName());
}

void InteriorTest::use_analyses(const LaneShapes& shapes, ScalarEvolution& evolution) {
  shapes_ = &shapes;
  evolution_ = &evolution;
  copies_.clear();
}

/// Repeats in the test how the body computes a value, without anything that could trap or be poison
/// where the body would not have got that far.
Value* InteriorTest::first_lane(Value* value, unsigned depth) {
  if (auto* parameter = dyn_cast<Argument>(value)) return test_->getArg(parameter->getArgNo());
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction) return value;
  if (const auto known = copies_.find(value); known != copies_.end()) return known->second;
  const bool is_pure = isa<BinaryOperator, CastInst, CmpInst, SelectInst, FreezeInst,
                           MinMaxIntrinsic, SaturatingInst>(instruction);
  if (!is_pure || depth > depth_limit) return nullptr;

  SmallVector<Value*> operands;
  for (Value* operand : instruction->operands()) operands.push_back(first_lane(operand, depth + 1));
  if (is_contained(operands, nullptr)) return copies_[value] = nullptr;
  if (instruction->isIntDivRem() &&
      !PatternMatch::match(operands[1], PatternMatch::m_StrictlyPositive())) {
    Value* one = ConstantInt::get(value->getType(), 1);
    require(builder_.CreateICmpSGE(operands[1], one));
    operands[1] = builder_.CreateBinaryIntrinsic(Intrinsic::smax, operands[1], one);
  }
  Instruction* copy = instruction->clone();
  for (auto [index, operand] : enumerate(operands)) copy->setOperand(index, operand);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUnknownNonDebugMetadata();
  copy->setDebugLoc({});
  builder_.Insert(copy);
  return copies_[value] =
             canCreatePoison(cast<Operator>(copy)) ? builder_.CreateFreeze(copy) : copy;
}

std::optional<InteriorTest::Span> InteriorTest::span(Value* value, unsigned depth) {
  const Shape shape = (*shapes_)[value];
  auto* type = dyn_cast<IntegerType>(value->getType());
  if (!shape.is_regular() || !type || type->getBitWidth() < 16 || type->getBitWidth() > 64 ||
      depth > 8)
    return std::nullopt;
  const auto bounded = [](Span span) {
    return span.width <= widest_span ? std::optional(span) : std::nullopt;
  };
  if (*shape.stride > std::int64_t(widest_span) || *shape.stride < -std::int64_t(widest_span))
    return std::nullopt;

  if (Value* first = first_lane(value)) {
    const std::int64_t reach = *shape.stride * (shapes_->lanes() - 1);
    return bounded(
        {reach < 0 ? builder_.CreateAdd(first, ConstantInt::getSigned(type, reach, true)) : first,
         std::uint64_t(std::abs(reach))});
  }
  auto& instruction = cast<Instruction>(*value);
  if (auto* counter = dyn_cast<PHINode>(value)) {
    const std::optional<Span> found = span_in_loop(*counter, depth);
    return found ? bounded(*found) : std::nullopt;
  }
  if (!isa<BinaryOperator, CastInst>(instruction)) return std::nullopt;
  const std::optional<Span> a = span(instruction.getOperand(0), depth + 1);
  if (!a) return std::nullopt;
  if (isa<TruncInst>(instruction)) return Span{builder_.CreateTrunc(a->low, type), a->width};
  if (isa<SExtInst, ZExtInst>(instruction)) {
    require(never_wraps(*a, isa<SExtInst>(instruction)));
    return Span{builder_.CreateIntCast(a->low, type, isa<SExtInst>(instruction)), a->width};
  }
  const bool adds = instruction.getOpcode() == Instruction::Add;
  if (!adds && instruction.getOpcode() != Instruction::Sub) return std::nullopt;
  const std::optional<Span> b = span(instruction.getOperand(1), depth + 1);
  if (!b) return std::nullopt;
  return bounded({adds ? builder_.CreateAdd(a->low, b->low) : builder_.CreateSub(a->low, high(*b)),
                  a->width + b->width});
}

/// A counter with a constant step and a bounded number of rounds.
std::optional<InteriorTest::Span> InteriorTest::span_in_loop(PHINode& counter, unsigned depth) {
  const auto* recurrence = dyn_cast<SCEVAddRecExpr>(evolution_->getSCEV(&counter));
  if (!recurrence || recurrence->getLoop()->getHeader() != counter.getParent()) return std::nullopt;
  const Loop* loop = recurrence->getLoop();
  const auto* step = dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(*evolution_));
  const unsigned rounds = evolution_->getSmallConstantMaxTripCount(loop);
  if (!step || step->getAPInt().abs().ugt(widest_span) || rounds == 0 || rounds > widest_span)
    return std::nullopt;
  const std::optional<Span> start =
      span(counter.getIncomingValueForBlock(loop->getLoopPreheader()), depth + 1);
  if (!start) return std::nullopt;
  const std::int64_t reach = step->getAPInt().getSExtValue() * (rounds - 1);
  return Span{builder_.CreateAdd(start->low,
                                 ConstantInt::getSigned(counter.getType(),
                                                        std::min<std::int64_t>(reach, 0), true)),
              start->width + std::abs(reach)};
}

Value* InteriorTest::high(Span span) {
  return builder_.CreateAdd(span.low, ConstantInt::get(span.low->getType(), span.width));
}

Value* InteriorTest::never_wraps(Span span, bool is_signed) {
  return builder_.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE, span.low,
                             high(span));
}

Value* InteriorTest::always(CmpInst::Predicate predicate, Span left, Span right) {
  if (predicate == CmpInst::ICMP_EQ) return builder_.getFalse();
  if (predicate == CmpInst::ICMP_NE)
    return builder_.CreateICmpUGT(builder_.CreateSub(high(right), left.low),
                                  ConstantInt::get(left.low->getType(), left.width + right.width));
  if (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate))
    return always(CmpInst::getSwappedPredicate(predicate), right, left);
  const bool is_signed = CmpInst::isSigned(predicate);
  return builder_.CreateAnd({never_wraps(left, is_signed), never_wraps(right, is_signed),
                             builder_.CreateICmp(predicate, high(left), right.low)});
}

Value* InteriorTest::has_one_answer(CmpInst::Predicate predicate, Span left, Span right) {
  Value* always_true = always(predicate, left, right);
  return builder_.CreateOr(always_true,
                           always(CmpInst::getInversePredicate(predicate), left, right));
}

Value* InteriorTest::has_one_quotient(Span dividend, Value* divisor, bool is_signed) {
  Type* type = divisor->getType();
  Value* one = ConstantInt::get(type, 1);
  Value* remainder = builder_.CreateURem(
      dividend.low, builder_.CreateBinaryIntrinsic(Intrinsic::smax, divisor, one));
  Value* holds =
      builder_.CreateAnd({builder_.CreateICmpSGE(divisor, one), never_wraps(dividend, is_signed),
                          builder_.CreateICmpULT(high({remainder, dividend.width}), divisor)});
  return is_signed ? builder_.CreateAnd(holds, builder_.CreateIsNotNeg(dividend.low)) : holds;
}

void InteriorTest::require(Value* condition) { holds_ = builder_.CreateAnd(holds_, condition); }

Function* InteriorTest::finish() {
  builder_.CreateRet(holds_);
  erase_dead_code(*test_);
  return test_;
}

} // namespace cliffless
