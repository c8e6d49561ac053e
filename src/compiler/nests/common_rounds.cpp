// Lets jammed work-items share a loop whose length differs between them, as in a triangular
// product.
//
//   for (k = 0; k <= y; ++k) s += ...     =>     for (k = 0; k < least y in the tile; ++k) s += ...
//                                                for (; k <= y; ++k) s += ...
//
// The first loop is the same for all of them, so it is jammed as any other. It runs only rounds
// that each of them has, in their order, and leaves each at least its last: a work-item that would
// skip the loop has none in common with the others. The loop itself then goes on from there.
//
// It gives up on loops with inner loops or several exits, and on those under any condition but
// their own guard that depends on the index.
#include "compiler/nests/common_rounds.hpp"

#include "compiler/nests/chunks.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The last branch before the loop that all the work-items reach: the preheader's own, or a guard
/// that the preheader's instructions may precede. Null if there is none.
BranchInst* common_entry(const Loop& loop, const Dependence& dependence) {
  BasicBlock* preheader = loop.getLoopPreheader();
  if (dependence.has_uniform_control(*preheader->getTerminator()))
    return dyn_cast<BranchInst>(preheader->getTerminator());
  BasicBlock* before = preheader->getSinglePredecessor();
  const auto may_rise = [](const Instruction& instruction) {
    return instruction.isTerminator() || isSafeToSpeculativelyExecute(&instruction);
  };
  const auto is_reached_by_all = [&](const Dependence::Region& region) {
    return !region.blocks.contains(before) || (before == region.entry && !region.entry_is_in_cycle);
  };
  if (!before || !all_of(*preheader, may_rise) || !all_of(dependence.regions, is_reached_by_all))
    return nullptr;
  return dyn_cast<BranchInst>(before->getTerminator());
}

/// Returns the number of the work-item's last round, or zero if it has none.
Instruction* emit_own_rounds(Value* last_round, BasicBlock& preheader, BranchInst& entry) {
  IRBuilder<> builder(&entry);
  if (entry.getParent() != &preheader) {
    for (Instruction& instruction : make_early_inc_range(drop_end(preheader))) {
      instruction.dropUBImplyingAttrsAndMetadata();
      instruction.moveBefore(entry.getIterator());
    }
    Value* enters = entry.getSuccessor(0) == &preheader ? entry.getCondition()
                                                        : builder.CreateNot(entry.getCondition());
    last_round = builder.CreateSelect(enters, last_round, builder.getInt64(0));
  }
  return builder.Insert(new FreezeInst(last_round));
}

/// Puts a copy of the loop that runs so many rounds before `entry`.
void emit_first_rounds(const Loop& loop, BranchInst& entry, Value* rounds) {
  BasicBlock* before = entry.getParent();
  BasicBlock* after = before->splitBasicBlock(&entry);
  BasicBlock* preheader = loop.getLoopPredecessor();
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : loop.blocks())
    copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", before->getParent()));
  remapInstructionsInBlocks(blocks, copies);
  auto* header = cast<BasicBlock>(copies[loop.getHeader()]);
  auto* latch = cast<BasicBlock>(copies[loop.getLoopLatch()]);
  header->replacePhiUsesWith(preheader, before);

  IRBuilder<> builder(after, after->begin());
  for (auto [own, copy] : zip(loop.getHeader()->phis(), header->phis())) {
    PHINode* start = builder.CreatePHI(own.getType(), 2);
    start->addIncoming(own.getIncomingValueForBlock(preheader), before);
    start->addIncoming(copy.getIncomingValueForBlock(latch), latch);
    own.setIncomingValueForBlock(preheader, start);
  }
  for (BasicBlock* block : {before, latch}) block->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(before);
  builder.CreateCondBr(builder.CreateIsNotNull(rounds), header, after);
  builder.SetInsertPoint(header, header->begin());
  PHINode* left = builder.CreatePHI(rounds->getType(), 2);
  builder.SetInsertPoint(latch);
  Value* fewer = builder.CreateNUWSub(left, builder.getInt64(1));
  builder.CreateCondBr(builder.CreateIsNotNull(fewer), header, after);
  left->addIncoming(rounds, before);
  left->addIncoming(fewer, latch);
}

} // namespace

bool has_common_rounds(Loop& loop, LoopAnalyses& analyses, const Dependence& dependence) {
  const std::optional<CountedLoop> counted = CountedLoop::of(loop, analyses);
  return counted && counted->can_run_in_chunks() &&
         !dependence.has_uniform_control(*loop.getLoopLatch()->getTerminator()) &&
         common_entry(loop, dependence);
}

SmallVector<JammedMinimum> split_off_common_rounds(LoopNest& nest, Dimension dimension) {
  normalize_control_flow(nest.body);
  SmallVector<JammedMinimum> minima;
  for (BasicBlock* header : innermost_headers(nest.body)) {
    LoopAnalyses analyses(nest.body);
    Loop& loop = *analyses.loops.getLoopFor(header);
    if (!has_common_rounds(loop, analyses, Dependence(nest.body, *dimension.index))) continue;
    // That adds to the preheader.
    Value* last_round = CountedLoop::of(loop, analyses)->emit_last_round();
    BranchInst* entry = common_entry(loop, Dependence(nest.body, *dimension.index));
    if (!entry) continue;
    Instruction* own = emit_own_rounds(last_round, *loop.getLoopPreheader(), *entry);
    Instruction* least = new FreezeInst(PoisonValue::get(own->getType()), "", entry->getIterator());
    minima.push_back({own, least});
    emit_first_rounds(loop, *entry, least);
    normalize_control_flow(nest.body);
  }
  return minima;
}

} // namespace cliffless
