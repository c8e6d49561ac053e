#include "compiler/passes/interior_test.hpp"

#include "compiler/ir/item_function.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace cliffless {
namespace {

/// A wider span would leave little of any range as its interior.
constexpr std::uint64_t widest_span = 1024;

} // namespace

InteriorTest::InteriorTest(Function& body)
    : test_(Function::Create(FunctionType::get(Type::getInt1Ty(body.getContext()),
                                               body.getFunctionType()->params(), false),
                             GlobalValue::InternalLinkage, "cliffless.is_interior",
                             body.getParent())),
      builder_(BasicBlock::Create(body.getContext(), "", test_)), first_lane_(builder_),
      holds_(builder_.getTrue()) {
  for (auto [own, bodys] : zip(test_->args(), body.args())) own.setName(bodys.getName());
}

void InteriorTest::use_analyses(const LaneShapes& shapes, ScalarEvolution& evolution) {
  shapes_ = &shapes;
  evolution_ = &evolution;
  first_lane_.forget();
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

  if (Value* first = first_lane_.copy(value)) {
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

std::optional<InteriorTest::Span> InteriorTest::span(const LinearForm& form) {
  LinearForm low = form;
  std::uint64_t width = 0;
  for (Term& term : low.terms) {
    const std::optional<Span> part = span(term.value);
    if (!part ||
        (part->width > 0 && (term.factor > widest_span || term.extension != Extension::none)))
      return std::nullopt;
    term.value = part->low;
    width += part->width * term.factor;
  }
  if (width > widest_span) return std::nullopt;
  return Span{low.emit(builder_), width};
}

/// A counter with a constant step and a bounded trip count.
std::optional<InteriorTest::Span> InteriorTest::span_in_loop(PHINode& counter, unsigned depth) {
  const auto* recurrence = dyn_cast<SCEVAddRecExpr>(evolution_->getSCEV(&counter));
  if (!recurrence || recurrence->getLoop()->getHeader() != counter.getParent()) return std::nullopt;
  const Loop* loop = recurrence->getLoop();
  const auto* step = dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(*evolution_));
  const unsigned trip_count = evolution_->getSmallConstantMaxTripCount(loop);
  if (!step || step->getAPInt().abs().ugt(widest_span) || trip_count == 0 ||
      trip_count > widest_span)
    return std::nullopt;
  const std::optional<Span> start =
      span(counter.getIncomingValueForBlock(loop->getLoopPreheader()), depth + 1);
  if (!start) return std::nullopt;
  const std::int64_t reach = step->getAPInt().getSExtValue() * (trip_count - 1);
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

Value* InteriorTest::end_together(CmpInst::Predicate predicate, Span first, Value* step,
                                  Value* limit) {
  Value* last = CmpInst::isStrictPredicate(predicate)
                    ? builder_.CreateSub(limit, ConstantInt::get(limit->getType(), 1))
                    : limit;
  Value* later = builder_.CreateAnd(
      {always(predicate, first, {limit, 0}),
       has_one_quotient({builder_.CreateSub(last, high(first)), first.width}, step, false),
       builder_.CreateICmp(predicate, limit, builder_.CreateAdd(limit, step))});
  return builder_.CreateOr(always(CmpInst::getInversePredicate(predicate), first, {limit, 0}),
                           later);
}

void InteriorTest::require(Value* condition) { holds_ = builder_.CreateAnd(holds_, condition); }

Function* InteriorTest::finish() {
  builder_.CreateRet(builder_.CreateAnd(holds_, first_lane_.is_exact()));
  erase_dead_code(*test_);
  return test_;
}

} // namespace cliffless
