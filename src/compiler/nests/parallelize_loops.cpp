// Makes a work-item's loop over a run of elements a dimension of the range.
//
//   over 100:  for (i = 64 * w; i < 64 * w + 64; ++i) b[i] = f(a[i])
//       =>     over 64 x 100:  i = 64 * w + j;  b[i] = f(a[i])
//
// Neighbouring lanes then touch neighbouring elements. The loop must carry nothing but counters, no
// round may touch what another writes, and the rest of the body must have no effect and read
// nothing that the loop writes. So the rounds are as independent as work-items. Where runs differ
// in length, the dimension has the longest, and a round beyond a run's end does nothing.
//
// It gives up where the stores are contiguous across work-items already, where no constant bounds
// the runs, and where most rounds might be idle.
#include "compiler/analysis/accesses.hpp"
#include "compiler/nests/counted_loop.hpp"
#include "compiler/nests/loop_nest.hpp"
#include "compiler/nests/nests.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Fewer rounds are better unrolled, and the fields of a record.
constexpr std::uint64_t fewest_rounds = 5, fewest_rounds_after_loads = 32;
constexpr std::uint64_t least_volume = 1 << 12, largest_volume = 1ULL << 40;
constexpr unsigned deepest_nest = 2;

/// Sums and differences of two such numbers are exact.
bool is_small(ScalarEvolution& evolution, const SCEV* number) {
  const APInt most = evolution.getUnsignedRangeMax(number);
  return most.getActiveBits() < most.getBitWidth() - 1;
}

/// A constant that `end - start` cannot exceed, for the ways in which programs share out an array.
std::optional<std::uint64_t> longest_run(ScalarEvolution& evolution, const SCEV* start,
                                         const SCEV* end) {
  const auto distance = [&](const SCEV* from, const SCEV* to) -> std::optional<std::uint64_t> {
    const auto* apart = dyn_cast<SCEVConstant>(evolution.getMinusSCEV(to, from));
    if (!apart || !is_small(evolution, from) || !is_small(evolution, apart)) return std::nullopt;
    return apart->getAPInt().getLimitedValue();
  };
  // From n * w / parts to n * (w + 1) / parts.
  const auto *first = dyn_cast<SCEVUDivExpr>(start), *last = dyn_cast<SCEVUDivExpr>(end);
  if (first && last && first->getRHS() == last->getRHS() && isa<SCEVConstant>(first->getRHS()))
    if (const std::optional<std::uint64_t> length = distance(first->getLHS(), last->getLHS()))
      return divideCeil(*length, cast<SCEVConstant>(first->getRHS())->getAPInt().getLimitedValue());

  // To min(start + length, n), in which LLVM may have moved the length outside.
  for (const SCEV* term : isa<SCEVAddExpr>(end) ? end->operands() : ArrayRef(end)) {
    const SCEV* rest = evolution.getMinusSCEV(end, term);
    const auto small = [&](const SCEV* number) { return is_small(evolution, number); };
    if (!isa<SCEVUMinExpr, SCEVSMinExpr>(term) || !small(rest) || !all_of(term->operands(), small))
      continue;
    for (const SCEV* limit : term->operands())
      if (const auto length = distance(start, evolution.getAddExpr(rest, limit))) return length;
  }
  return std::nullopt;
}

/// Whether the runs of work-items lie about so many rounds apart, as they do if most are so long.
bool has_room_for(std::uint64_t rounds, const CountedLoop& counted) {
  return any_of(seq(3U), [&](unsigned axis) {
    const LaneShapes shapes(*counted.loop.getHeader()->getParent(), 16, axis);
    return any_of(counted.accesses, [&](Instruction* store) {
      const std::uint64_t apart = std::abs(likely_stride(shapes, *address_of(*store)).value_or(0));
      return isa<StoreInst>(store) && 2 * apart >= rounds * access_size(*store);
    });
  });
}

std::optional<std::uint64_t> most_rounds(const CountedLoop& counted, LoopAnalyses& analyses) {
  if (counted.rounds) return counted.rounds;
  Loop& loop = counted.loop;
  ScalarEvolution& evolution = *analyses.evolution;
  const SCEV* last_round = evolution.getBackedgeTakenCount(&loop);
  for (PHINode& phi : loop.getHeader()->phis()) {
    if (phi.getType() != last_round->getType() || counted.counter(phi)->step != 1) continue;
    const SCEV* start = evolution.getSCEV(counted.counter(phi)->start);
    const SCEV* end = evolution.getAddExpr(start, last_round, evolution.getOne(phi.getType()));
    const bool most_have_a_run =
        evolution.getUnsignedRangeMax(start).lshr(1).ule(evolution.getUnsignedRangeMax(end));
    if (most_have_a_run && evolution.isLoopEntryGuardedByCond(&loop, CmpInst::ICMP_ULT, start, end))
      if (const std::optional<std::uint64_t> length = longest_run(evolution, start, end);
          length && (isa<SCEVUDivExpr>(end) || has_room_for(*length, counted)))
        return length;
  }
  // A bound that only the types give, or a loop over a triangle, would leave many rounds idle.
  const unsigned most = analyses.evolution->getSmallConstantMaxTripCount(&loop);
  const bool has_early_exit = !loop.getExitingBlock();
  return most > 0 && has_early_exit && has_room_for(most, counted) &&
                 isa<SCEVConstant>(analyses.evolution->getExitCount(&loop, loop.getLoopLatch()))
             ? std::optional<std::uint64_t>(most)
             : std::nullopt;
}

bool stores_runs(const Kernel& kernel, Function& body, const CountedLoop& counted) {
  const SmallVector<Instruction*> stores(make_filter_range(counted.accesses, IsaPred<StoreInst>));
  if (stores.empty() || any_of(stores, [&](Instruction* store) {
        return !is_dense(counted.stride(kernel, *store), *store);
      }))
    return false;
  return none_of(seq(3U), [&](unsigned axis) {
    const LaneShapes shapes(body, 16, axis);
    return any_of(stores, [&](Instruction* store) {
      return is_dense(likely_stride(shapes, *address_of(*store)), *store);
    });
  });
}

/// Each round will repeat what is outside the loop.
bool is_all_that_matters(Function& body, const CountedLoop& counted, std::uint64_t rounds) {
  std::size_t inside = 0, outside = 0;
  for (const Instruction& instruction : instructions(body)) {
    if (counted.loop.contains(&instruction)) {
      ++inside;
      continue;
    }
    outside += isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction) ? 32 : 1;
    const auto is_overwritten_by = [&](const Instruction* store) {
      return isa<StoreInst>(store) && may_alias(instruction, *store);
    };
    if (!is_plain(instruction) || isa<StoreInst>(instruction) ||
        (isa<LoadInst>(instruction) &&
         (rounds < fewest_rounds_after_loads || any_of(counted.accesses, is_overwritten_by))))
      return false;
  }
  return outside <= inside + 32;
}

/// The length of the dimension that the body's only loop should become.
std::optional<std::uint64_t> parallel_rounds(const Kernel& kernel) {
  Function& item = *kernel.item;
  LoopAnalyses analyses(item);
  // A cycle with two entries is no loop to LLVM, yet it may run this one again.
  ReversePostOrderTraversal<Function*> blocks(&item);
  if (analyses.loops.getTopLevelLoops().size() != 1 ||
      containsIrreducibleCFG<BasicBlock*>(blocks, analyses.loops))
    return std::nullopt;
  const std::optional<CountedLoop> counted = CountedLoop::of(**analyses.loops.begin(), analyses);
  if (!counted || !all_of(counted->loop.getHeader()->phis(),
                          [&](PHINode& phi) { return counted->counter(phi).has_value(); }))
    return std::nullopt;
  const std::optional<std::uint64_t> rounds = most_rounds(*counted, analyses);
  if (!rounds || *rounds < fewest_rounds) return std::nullopt;
  std::uint64_t volume = *rounds;
  for (const IntegerFact& extent : kernel.extents)
    volume = SaturatingMultiply(volume, *extent.value);
  const bool applies = std::max(volume, kernel.volume) >= least_volume &&
                       volume <= largest_volume && is_all_that_matters(item, *counted, *rounds) &&
                       stores_runs(kernel, item, *counted) &&
                       counted->has_independent_rounds(kernel);
  return applies ? rounds : std::nullopt;
}

void run_one_round(Function& body, Value* round) {
  LoopAnalyses analyses(body);
  Loop& loop = **analyses.loops.begin();
  const CountedLoop counted = *CountedLoop::of(loop, analyses);
  BasicBlock *preheader = loop.getLoopPreheader(), *header = loop.getHeader();
  Instruction* latch = loop.getLoopLatch()->getTerminator();
  Value* last_round = counted.emit_last_round();

  IRBuilder<> builder(preheader->getTerminator());
  SmallVector<std::pair<PHINode*, Value*>> counters;
  for (PHINode& counter : header->phis())
    counters.emplace_back(&counter, counted.counter(counter)->in_round(builder, round));
  for (auto [counter, value] : counters) {
    counter->replaceAllUsesWith(value);
    counter->eraseFromParent();
  }

  BasicBlock* done = BasicBlock::Create(body.getContext(), "done", &body);
  ReturnInst::Create(body.getContext(), done);
  latch->replaceSuccessorWith(header, done);
  latch->setMetadata(LLVMContext::MD_loop, nullptr);
  Instruction* entry = preheader->getTerminator();
  builder.CreateCondBr(builder.CreateICmpULE(round, last_round), header, done);
  entry->eraseFromParent();
}

} // namespace

void parallelize_loops(Kernel& kernel) {
  for (unsigned depth = 0; depth < deepest_nest; ++depth) {
    if (kernel.item->size() == 1 || !argument(*kernel.item, Parameter::state)->use_empty() ||
        !LoopNest::can_hold(kernel))
      return;
    const std::optional<std::uint64_t> rounds = parallel_rounds(kernel);
    if (!rounds) return;
    LoopNest nest(kernel);
    const Dimension round = nest.add(*rounds);
    run_one_round(nest.body, round.index);
    nest.move_to_front(round);
    kernel.note_untuned_cost(nest.share_of_work_item() * cost_of_scattered_access);
    const std::uint64_t positions =
        SaturatingMultiply<std::uint64_t>(kernel.plan.positions_per_item, *rounds);
    nest.commit();
    if (isUInt<32>(positions)) kernel.plan.positions_per_item = positions;
    kernel.volume = std::max(kernel.volume, nest.volume());
    kernel.remark(Pass::axes, true, nullptr,
                  "each round of the loop over a run of " + Twine(*rounds) +
                      " elements is a work-item of its own");
  }
}

} // namespace cliffless
