// Prefetches what a loop will load from other pages, where the core would not get there in time.
//
//   for (y = ...; y += 64) ++bins[a[y][x]]     =>     for (...) { prefetch a[y + 128][x]; ... }
//
// The hardware's prefetcher stops at the end of a page. Scalar code hides that, as the core runs
// many rounds ahead. But a round in which each lane makes an update of its own is so long that only
// a few fit the core's window. A prefetch changes nothing and never faults, so any address will do.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::int64_t page_bytes = 4096, line_bytes = 64, widest_record = 32;
/// Where the runs of lanes take turns, each round already has a load for each of them.
constexpr std::int64_t rounds_ahead = 4, interleaved_rounds_ahead = 2;
constexpr std::size_t most_streams = 4;

bool writes_lane_by_lane(Instruction& instruction, const LaneShapes& shapes) {
  const Use* address = address_of(instruction);
  return address && !isa<LoadInst>(instruction) && !likely_stride(shapes, *address);
}

/// The bytes by which the address moves in each round, as far as they are constant.
std::int64_t constant_step(const LinearForm& address, const Loop& loop, Evolution& evolution) {
  std::uint64_t bytes = 0;
  for (const Term& term : address.terms)
    if (const auto* counter = dyn_cast<SCEVAddRecExpr>(evolution->getSCEV(term.value));
        counter && counter->getLoop() == &loop)
      if (const auto* step = dyn_cast<SCEVConstant>(counter->getStepRecurrence(*evolution)))
        bytes += step->getAPInt().sextOrTrunc(64).getZExtValue() * term.factor;
  return SignExtend64<32>(bytes);
}

void prefetch_in(Kernel& kernel, const Loop& loop, const LaneShapes& shapes, Evolution& evolution) {
  SmallVector<Instruction*> body;
  for (BasicBlock* block : loop.blocks()) append_range(body, make_pointer_range(*block));
  if (none_of(body, [&](Instruction* one) { return writes_lane_by_lane(*one, shapes); })) return;
  const bool is_interleaved = any_of(body, [](const Instruction* one) { return is_yield(*one); });

  SmallVector<const SCEV*> streams;
  for (Instruction* load : make_filter_range(body, IsaPred<LoadInst>)) {
    Value* address = *address_of(*load);
    const std::int64_t stride = shapes[address].stride.value_or(0);
    if (stride <= 0 || stride > widest_record || streams.size() == most_streams) continue;
    const std::int64_t step =
        constant_step(LinearForm::of(address, load->getDataLayout()).low_half(), loop, evolution);
    const SCEV* place = evolution->getSCEV(address);
    const auto shares_lines = [&](const SCEV* other) {
      const std::optional<APInt> distance = evolution->computeConstantDifference(place, other);
      return distance && distance->abs().ult(line_bytes);
    };
    if (std::abs(step) < page_bytes || any_of(streams, shares_lines)) continue;
    streams.push_back(place);

    IRBuilder<> builder(load);
    const std::int64_t ahead = step * (is_interleaved ? interleaved_rounds_ahead : rounds_ahead);
    emit_prefetch(builder, builder.CreatePtrAdd(address, builder.getInt64(ahead)));
    kernel.remark(Pass::interleave, true, load, "this load is prefetched for later rounds");
  }
}

} // namespace

void prefetch_strides(Kernel& kernel) {
  // Elsewhere, a tile that is interleaved streams through whole pages.
  if (kernel.lanes == 1 || kernel.runs_in_tile > 1) return;
  for (Function* body : kernel.bodies()) {
    if (body->size() == 1) continue;
    LaneShapes shapes(*body, kernel.lanes);
    Evolution evolution(*body, shapes.dominators, shapes.loops);
    for (const Loop* loop : shapes.loops.getLoopsInPreorder())
      if (loop->isInnermost()) prefetch_in(kernel, *loop, shapes, evolution);
  }
}

} // namespace cliffless
