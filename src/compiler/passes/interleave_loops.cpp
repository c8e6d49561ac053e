// Interleaves the iterations of a grid-stride loop across the runs of lanes in a tile.
//
//   for (i = x; i < n; i += range) b[i] = a[i]     =>     for (...) { yield; b[i] = a[i]; }
//
// One run at a time, such a loop uses a few bytes of each page that it visits. With a yield in it,
// all the runs make one iteration before any makes the next, and so they stream through memory as a
// GPU's threads would. The same goes for a work-group that sweeps a row of its own. A loop whose
// data stays in the cache is left alone.
//
// A yield is a barrier that no run has to reach. It only changes the order among work-items, which
// is free between real barriers, and the loop has none. Of what is private, runs share only the
// reductions' state, which must be unused until the loop has ended.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/analysis/named_calls.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t shortest_step = 16 << 10;
/// In elements.
constexpr std::uint64_t widest_record = 4;
constexpr unsigned least_trip_count = 8;
constexpr std::uint64_t most_runs = 64, fewest_runs = 4, fewest_tiles = 32;

/// How many bytes the address moves in each iteration. UINT64_MAX if that grows with the range.
std::uint64_t step_of(Instruction& access, const Loop& loop, Evolution& evolution) {
  const LinearForm address = LinearForm::of(*address_of(access), access.getDataLayout()).low_half();
  const SCEV* range =
      evolution->getUnknown(argument(*access.getFunction(), Parameter::global_range));
  std::uint64_t longest = 0;
  for (const Term& term : address.terms) {
    const auto* counter = dyn_cast<SCEVAddRecExpr>(evolution->getSCEV(term.value));
    if (!counter || counter->getLoop() != &loop) continue;
    const SCEV* step = counter->getStepRecurrence(*evolution);
    if (const auto* known = dyn_cast<SCEVConstant>(step))
      longest =
          std::max(longest, known->getAPInt().abs().getLimitedValue(UINT32_MAX) * term.factor);
    else if (SCEVExprContains(step, [&](const SCEV* part) { return part == range; }))
      return UINT64_MAX;
  }
  return longest;
}

/// Whether the work-items of a group sweep an array of the group's own side by side.
bool is_sweep_of_group(const Kernel& kernel, Instruction& access, std::uint64_t step,
                       std::uint64_t stride) {
  Function& item = *kernel.item;
  const auto is_of_group = [&](const Value& source) {
    return any_of(seq(3U), [&](unsigned axis) {
      return &source ==
             argument(item, kernel.plan.tile_is_group ? Parameter::group_id : Parameter::position,
                      axis);
    });
  };
  const std::uint64_t group_bytes = kernel.facts.local[0].value.value_or(0) * stride;
  return group_bytes > 0 && step >= group_bytes && step % group_bytes == 0 &&
         step / group_bytes <= widest_record &&
         kernel.pointer_fact(*getUnderlyingObject(*address_of(access))) &&
         depends_on(*address_of(access)->get(), is_of_group);
}

bool gains_from_interleaving(const Kernel& kernel, Instruction& access, const Loop& loop,
                             const LaneShapes& shapes, Evolution& evolution) {
  const std::int64_t stride = likely_stride(shapes, *address_of(access)).value_or(0);
  if (stride <= 0 || std::uint64_t(stride) > widest_record * access_size(access)) return false;
  const std::uint64_t step = step_of(access, loop, evolution);
  if (step >= shortest_step) return true;
  const unsigned trip_count = evolution->getSmallConstantMaxTripCount(&loop);
  return (trip_count == 0 || trip_count >= least_trip_count) &&
         is_sweep_of_group(kernel, access, step, stride);
}

std::uint64_t runs_in_tile(const Kernel& kernel) {
  const std::uint64_t row =
      kernel.extents[0].value.value_or(std::max<std::uint64_t>(kernel.volume, 1 << 14));
  const std::uint64_t rows =
      kernel.extents[1].value.value_or(1) * kernel.extents[2].value.value_or(1);
  if (kernel.plan.tile_is_group) return row / kernel.lanes;
  return bit_floor(
      std::min({most_runs, row / kernel.lanes, row * rows / kernel.lanes / fewest_tiles}));
}

/// Runs share the reductions' state, so none may have it in registers while others run.
/// That is certain if nothing uses it before the loop has ended, through any pointer made from it.
bool holds_state_in(const Loop& loop) {
  SmallSetVector<const Value*, 8> pointers;
  pointers.insert(argument(*loop.getHeader()->getParent(), Parameter::state));
  for (std::size_t i = 0; i < pointers.size(); ++i)
    for (const User* user : pointers[i]->users()) {
      if (isa<GetElementPtrInst, SelectInst, PHINode>(user))
        pointers.insert(user);
      else if (isPotentiallyReachable(cast<Instruction>(user)->getParent(), loop.getHeader()))
        return true;
    }
  return false;
}

bool has_barrier(const Loop& loop) {
  return any_of(loop.blocks(), [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& instruction) {
      return group_operation(instruction) == GroupOperation::barrier;
    });
  });
}

} // namespace

void interleave_loops(Kernel& kernel) {
  Function& item = *kernel.item;
  const std::uint64_t runs = runs_in_tile(kernel);
  if (kernel.lanes == 1 || runs < (kernel.plan.tile_is_group ? 2 : fewest_runs)) return;
  // The private arrays of all the runs together would not fit the cache.
  if (any_of(item.front(), IsaPred<AllocaInst>)) return;

  LaneShapes shapes(item, kernel.lanes);
  Evolution evolution(item, shapes.dominators, shapes.loops);
  for (Loop* loop : shapes.loops.getLoopsInPreorder()) {
    const SmallVector<Instruction*> accesses = loads_and_stores(item);
    const auto* strided = find_if(accesses, [&](Instruction* access) {
      return loop->contains(access) &&
             gains_from_interleaving(kernel, *access, *loop, shapes, evolution);
    });
    if (strided == accesses.end() || has_barrier(*loop) || holds_state_in(*loop)) continue;
    IRBuilder<> builder(&*loop->getHeader()->getFirstInsertionPt());
    mark_yield(*emit_call(builder, "__cliffless_group_barrier", builder.getVoidTy()));
    if (!kernel.plan.tile_is_group) kernel.runs_in_tile = runs;
    kernel.remark(
        Pass::interleave, true, *strided,
        "this loop is interleaved across work-items, so that together they stream through memory");
  }
}

} // namespace cliffless
