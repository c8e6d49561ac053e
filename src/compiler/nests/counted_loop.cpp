#include "compiler/nests/counted_loop.hpp"

#include "compiler/analysis/accesses.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Strides and spans stay below this, and so far from overflow.
constexpr std::int64_t largest_distance = 1 << 30;

/// The constant step of a value that counts in this loop.
std::optional<std::int64_t> step_in(const SCEV* value, const Loop* loop) {
  const auto* counter = dyn_cast<SCEVAddRecExpr>(value);
  const auto* step = counter && counter->getLoop() == loop && counter->isAffine()
                         ? dyn_cast<SCEVConstant>(counter->getOperand(1))
                         : nullptr;
  if (!step || !step->getAPInt().isSignedIntN(31)) return std::nullopt;
  return step->getAPInt().getSExtValue();
}

} // namespace

/// In round r, an access stays within `low` to `high` bytes from `start + r * stride`.
struct CountedLoop::Walk {
  const SCEV* start;
  std::int64_t stride, low, high;
};

CountedLoop::CountedLoop(Loop& loop, LoopAnalyses& analyses, const SCEV* last_round)
    : loop(loop), analyses_(analyses), last_round_(last_round) {
  if (const auto* number = dyn_cast<SCEVConstant>(last_round))
    rounds = number->getAPInt().getLimitedValue(INT64_MAX) + 1;
  for (Instruction* access : loads_and_stores(*loop.getHeader()->getParent()))
    if (loop.contains(access)) accesses.push_back(access);
}

std::optional<CountedLoop> CountedLoop::of(Loop& loop, LoopAnalyses& analyses) {
  const SCEV* last = analyses.evolution->getBackedgeTakenCount(&loop);
  if (!loop.isLoopSimplifyForm() || isa<SCEVCouldNotCompute>(last) ||
      last->getType()->getScalarSizeInBits() > 64 ||
      !SCEVExpander(*analyses.evolution, "")
           .isSafeToExpandAt(last, loop.getLoopPreheader()->getTerminator()))
    return std::nullopt;
  return CountedLoop(loop, analyses, last);
}

Value* CountedLoop::emit_last_round() const {
  IRBuilder<> builder(loop.getLoopPreheader()->getTerminator());
  Value* last = SCEVExpander(*analyses_.evolution, "rounds")
                    .expandCodeFor(last_round_, last_round_->getType(), builder.GetInsertPoint());
  return builder.CreateZExt(last, builder.getInt64Ty());
}

Value* Counter::in_round(IRBuilderBase& builder, Value* round) const {
  Type* type = start->getType();
  if (type->isPointerTy())
    return builder.CreatePtrAdd(start, builder.CreateMul(round, builder.getInt64(step)));
  Value* count = type->getIntegerBitWidth() < 64
                     ? builder.CreateTrunc(round, type, "", never_wraps, never_wraps)
                     : builder.CreateZExt(round, type);
  Value* gained =
      builder.CreateMul(count, ConstantInt::getSigned(type, step), "", never_wraps, never_wraps);
  return builder.CreateAdd(start, gained, "", never_wraps, never_wraps);
}

std::optional<Counter> CountedLoop::counter(PHINode& phi) const {
  ScalarEvolution& evolution = *analyses_.evolution;
  if (phi.getParent() != loop.getHeader() || !evolution.isSCEVable(phi.getType()))
    return std::nullopt;
  const std::optional<std::int64_t> step = step_in(evolution.getSCEV(&phi), &loop);
  if (!step) return std::nullopt;
  const auto& values = cast<SCEVAddRecExpr>(*evolution.getSCEV(&phi));
  return Counter{phi.getIncomingValueForBlock(loop.getLoopPreheader()), *step,
                 *step > 0 && values.hasNoSignedWrap() &&
                     evolution.isKnownNonNegative(values.getStart())};
}

/// Two addresses in an allocation below 2 GiB that agree in their low halves are the same, so there
/// an index may wrap around.
std::optional<CountedLoop::Walk> CountedLoop::walk_of(const Kernel& kernel,
                                                      Instruction& access) const {
  ScalarEvolution& evolution = *analyses_.evolution;
  LinearForm form = LinearForm::of(*address_of(access), access.getDataLayout());
  if (const PointerFact* fact = kernel.pointer_fact(*form.root); fact && fact->size_bits <= 31)
    form = form.low_half();
  Type* type = IntegerType::get(access.getContext(), form.bits);
  SmallVector<const SCEV*> parts{evolution.getPtrToIntExpr(evolution.getSCEV(form.root), type),
                                 evolution.getConstant(APInt(64, form.constant).trunc(form.bits))};
  for (const Term& term : form.terms) {
    const SCEV* value = evolution.getSCEV(term.value);
    parts.push_back(evolution.getMulExpr(term.extension == Extension::sign
                                             ? evolution.getTruncateOrSignExtend(value, type)
                                             : evolution.getTruncateOrZeroExtend(value, type),
                                         evolution.getConstant(type, term.factor)));
  }
  if (any_of(parts, IsaPred<SCEVCouldNotCompute>)) return std::nullopt;

  Walk walk{evolution.getAddExpr(parts), 0, 0, std::int64_t(access_size(access))};
  while (!evolution.isLoopInvariant(walk.start, &loop)) {
    const auto* counter = dyn_cast<SCEVAddRecExpr>(walk.start);
    const std::optional<std::int64_t> gain =
        counter ? step_in(counter, counter->getLoop()) : std::nullopt;
    if (!gain) return std::nullopt;
    walk.start = counter->getStart();
    if (counter->getLoop() == &loop) {
      walk.stride = *gain;
      continue;
    }
    const std::int64_t inner_rounds = evolution.getSmallConstantMaxTripCount(counter->getLoop());
    const std::int64_t span = *gain * (inner_rounds - 1);
    if (inner_rounds == 0 || std::abs(span) > largest_distance / 4) return std::nullopt;
    (span < 0 ? walk.low : walk.high) += span;
  }
  return walk;
}

std::optional<std::int64_t> CountedLoop::stride(const Kernel& kernel, Instruction& access) const {
  const std::optional<Walk> walk = walk_of(kernel, access);
  return walk ? std::optional(walk->stride) : std::nullopt;
}

bool CountedLoop::starts_aligned(const Kernel& kernel, Instruction& access, Align alignment) const {
  const std::optional<Walk> walk = walk_of(kernel, access);
  return walk && analyses_.evolution->getMinTrailingZeros(walk->start) >= Log2(alignment);
}

bool CountedLoop::has_only_plain_instructions() const {
  return all_of(loop.blocks(), [](const BasicBlock* block) { return all_of(*block, is_plain); });
}

/// Two accesses that move in step never meet across rounds if one stride spans them both.
bool CountedLoop::has_independent_rounds(const Kernel& kernel) const {
  if (!has_only_plain_instructions()) return false;
  const auto stay_apart = [&](Instruction& store, Instruction& other) {
    const std::optional<Walk> a = walk_of(kernel, store), b = walk_of(kernel, other);
    if (!a || !b || a->stride != b->stride || a->start->getType() != b->start->getType())
      return false;
    const auto* apart =
        dyn_cast<SCEVConstant>(analyses_.evolution->getMinusSCEV(b->start, a->start));
    if (!apart || !apart->getAPInt().isSignedIntN(31)) return false;
    const std::int64_t distance = apart->getAPInt().getSExtValue();
    return std::max(a->high, distance + b->high) - std::min(a->low, distance + b->low) <=
           std::abs(a->stride);
  };
  return all_of(accesses, [&](Instruction* store) {
    return !isa<StoreInst>(store) || all_of(accesses, [&](Instruction* other) {
      return !may_alias(*store, *other) || stay_apart(*store, *other);
    });
  });
}

bool CountedLoop::can_run_in_chunks() const {
  return loop.isInnermost() && loop.getExitingBlock() == loop.getLoopLatch() &&
         has_only_plain_instructions();
}

/// Across independent rounds nothing can tell. Within a round, loads only move further up and a
/// store further down.
bool CountedLoop::can_stage(const Kernel& kernel, Instruction& access) const {
  const DominatorTree& dominators = analyses_.dominators;
  Type* type = getLoadStoreType(&access);
  const std::uint64_t size = access_size(access);
  if (!(type->isFloatingPointTy() || type->isIntegerTy(8 * size)) || size > 8 ||
      !isPowerOf2_64(size) || is_private(*address_of(access)) ||
      !dominators.dominates(access.getParent(), loop.getLoopLatch()))
    return false;
  const bool loads = isa<LoadInst>(access);
  const auto conflicts = [&](Instruction* other) {
    return (!loads || isa<StoreInst>(other)) && may_alias(access, *other);
  };
  const auto stays_in_order = [&](Instruction* other) {
    const auto precedes = [&](Instruction* a, Instruction* b) {
      return a->getParent() == b->getParent()
                 ? a->comesBefore(b)
                 : dominators.dominates(a->getParent(), b->getParent());
    };
    return other == &access || !conflicts(other) ||
           (loads ? precedes(&access, other) : isa<LoadInst>(other) && precedes(other, &access));
  };
  return none_of(accesses, conflicts) ||
         (all_of(accesses, stays_in_order) && has_independent_rounds(kernel));
}

bool Rematerializer::stays(const Value* value) const {
  const auto* instruction = dyn_cast<Instruction>(value);
  return !instruction || (!loop_.loop.contains(instruction) && is_available_(*instruction));
}

bool Rematerializer::can_emit(Value* value) {
  if (stays(value) || possible_.contains(value)) return true;
  auto& instruction = cast<Instruction>(*value);
  bool is_possible = false;
  if (auto* phi = dyn_cast<PHINode>(value)) {
    const std::optional<Counter> counter = loop_.counter(*phi);
    is_possible = counter && can_emit(counter->start);
    if (is_possible) counters_[phi] = *counter;
  } else if (!isa<AllocaInst, FreezeInst>(value) &&
             (!instruction.mayReadOrWriteMemory() || is_invariant_load(instruction))) {
    is_possible =
        all_of(instruction.operand_values(), [&](Value* operand) { return can_emit(operand); });
  }
  if (is_possible) possible_.insert(value);
  return is_possible;
}

Value* Rematerializer::emit(IRBuilderBase& builder, Value* value, Value* round,
                            Substitutions indices) const {
  const auto copy = [&](const auto& copy, Value* original) -> Value* {
    if (Value* known = indices.lookup(original)) return known;
    if (stays(original)) return original;
    Value* result = nullptr;
    if (isa<PHINode>(original)) {
      Counter counter = counters_.at(original);
      counter.start = copy(copy, counter.start);
      result = counter.in_round(builder, round);
    } else {
      Instruction* clone = cast<Instruction>(original)->clone();
      for (Use& operand : clone->operands()) operand.set(copy(copy, operand));
      result = builder.Insert(clone);
    }
    return indices[original] = result;
  };
  return copy(copy, value);
}

PHINode* count_rounds(BasicBlock& preheader, BasicBlock& header, BranchInst& latch,
                      std::uint64_t rounds) {
  IRBuilder<> builder(&header, header.begin());
  PHINode* counter = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.SetInsertPoint(&latch);
  Value* next = builder.CreateAdd(counter, builder.getInt64(1), "", true, true);
  counter->addIncoming(builder.getInt64(0), &preheader);
  counter->addIncoming(next, latch.getParent());
  latch.setCondition(builder.CreateICmpULT(next, builder.getInt64(rounds)));
  if (latch.getSuccessor(0) != &header) latch.swapSuccessors();
  return counter;
}

void count_from_zero(Function& function) {
  LoopAnalyses analyses(function);
  SmallVector<std::pair<Loop*, unsigned>> counted;
  for (Loop* loop : analyses.loops.getLoopsInPreorder())
    if (const unsigned rounds = analyses.evolution->getSmallConstantTripCount(loop);
        rounds > 0 && loop->isLoopSimplifyForm() && loop->getExitingBlock() == loop->getLoopLatch())
      if (const ICmpInst* test = loop->getLatchCmpInst();
          !test || !isa<Constant>(test->getOperand(1)))
        counted.emplace_back(loop, rounds);
  for (auto [loop, rounds] : counted)
    count_rounds(*loop->getLoopPreheader(), *loop->getHeader(),
                 cast<BranchInst>(*loop->getLoopLatch()->getTerminator()), rounds);
  erase_dead_code(function);
}

} // namespace cliffless
