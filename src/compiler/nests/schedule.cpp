// Strip-mining, unroll-and-jam, and dimensions that become loops.
//
//   item(x, y) {                          item(x, y) {        for the rows 2y and 2y + 1
//     for (k) s += a[y][k] * b[k][x]  =>    for (k) t = b[k][x], s0 += a[2y][k] * t, s1 += ...
//     if (s > 0) c[y][x] = s                if (s0 > 0) ...;  if (s1 > 0) ...
//
// Jammed work-items run in lockstep, which is one of their possible orders. What does not depend on
// the index is the same for all of them at that moment, so it is done once. Where their branches
// differ, each runs the whole region in turn.
//
// A work-item that a last tile repeats stores what its twin does, if the launch writes nothing that
// they load. Otherwise it does not store. It may then load what its twin is storing, so no such
// load may lead to an address, a branch or a division.
#include "compiler/nests/schedule.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/nests/dependence.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

bool is_steered_by_own_output(Function& body) {
  SmallVector<Value*> roots;
  SmallVector<Instruction*> stores;
  for (Instruction& instruction : instructions(body)) {
    if (Use* address = address_of(instruction)) roots.push_back(*address);
    if (instruction.isTerminator() || instruction.isIntDivRem()) roots.push_back(&instruction);
    if (isa<StoreInst>(instruction)) stores.push_back(&instruction);
  }
  return any_of(backward_slice(roots, [](const Use&) { return true; }), [&](Value* value) {
    const auto* load = dyn_cast<LoadInst>(value);
    return load && any_of(stores, [&](Instruction* store) { return may_alias(*load, *store); });
  });
}

/// The blocks of a region, once it has one edge in, one edge out and nothing else in its ends.
struct IsolatedRegion {
  BasicBlock *head, *tail;
  SmallVector<BasicBlock*> blocks;
};

SmallVector<IsolatedRegion> isolate(ArrayRef<Dependence::Region> regions) {
  const auto gather_edges = [](BasicBlock* to, const Dependence::Region& region, bool inside) {
    SmallSetVector<BasicBlock*, 4> from;
    for (BasicBlock* block : predecessors(to))
      if (region.blocks.contains(block) == inside) from.insert(block);
    return SplitBlockPredecessors(to, from.getArrayRef(), "");
  };
  // All tails come first, as a head takes the place of a block in its successors' edges.
  SmallVector<IsolatedRegion> isolated;
  for (const Dependence::Region& region : regions)
    isolated.push_back({nullptr, gather_edges(region.exit, region, true), {}});
  for (auto [region, piece] : zip(regions, isolated)) {
    BasicBlock* before =
        region.entry_is_in_cycle ? gather_edges(region.entry, region, false) : region.entry;
    piece.head = before->splitBasicBlock(before->getTerminator());
    df_iterator_default_set<BasicBlock*> visited;
    visited.insert(piece.tail->splitBasicBlock(piece.tail->getTerminator()));
    copy(depth_first_ext(piece.head, visited), std::back_inserter(piece.blocks));
  }
  return isolated;
}

} // namespace

bool can_schedule(const LoopNest& nest) {
  Function& body = nest.body;
  const LoopInfo loops{DominatorTree(body)};
  const auto may_end = [](const Loop* loop) { return !loop->hasNoExitBlocks(); };
  return argument(body, Parameter::state)->use_empty() && all_of(instructions(body), is_plain) &&
         all_of(loops.getLoopsInPreorder(), may_end) && !is_steered_by_own_output(body);
}

void enter_tile(LoopNest& nest, const Tiling& tiling, IRBuilderBase& builder, Value* offset) {
  Value* index = tiling.index(builder, offset);
  const Value* scratch = argument(nest.body, Parameter::group_scratch);
  const auto is_global = [&](Instruction* access) {
    return getUnderlyingObject(*address_of(*access)) != scratch;
  };
  if (Value* stores = tiling.stores(builder, offset); stores != builder.getTrue()) {
    const Dependence dependence(nest.body, *tiling.whole.index);
    for (Instruction* store : loads_and_stores(nest.body))
      if (isa<StoreInst>(store) && dependence.contains(store) && is_global(store))
        store->moveBefore(SplitBlockAndInsertIfThen(stores, store, false)->getIterator());
  }
  nest.replace(tiling.whole, index);
}

std::pair<Tiling, Dimension> strip_mine(LoopNest& nest, Dimension dimension, std::uint64_t size) {
  const Tiling tiling = nest.tile(dimension, size);
  const Dimension inner = nest.add(size);
  IRBuilder<> builder(&*nest.start());
  enter_tile(nest, tiling, builder, inner.index);
  return {tiling, inner};
}

void jam(LoopNest& nest, Dimension dimension, ArrayRef<JammedMinimum> minima) {
  Function& body = nest.body;
  Type* type = dimension.index->getType();
  const Dependence dependence(body, *dimension.index);
  const SmallVector<IsolatedRegion> regions = isolate(dependence.regions);

  SmallPtrSet<BasicBlock*, 16> in_regions;
  for (const IsolatedRegion& region : regions) in_regions.insert_range(region.blocks);
  SmallVector<Instruction*> dependent;
  for (Instruction& instruction : instructions(body))
    if (dependence.contains(&instruction) && !instruction.isTerminator() &&
        !in_regions.contains(instruction.getParent()))
      dependent.push_back(&instruction);

  SmallVector<Value*> least(map_range(minima, std::mem_fn(&JammedMinimum::own)));
  // Each copy goes right after the original, so the last is made first.
  for (std::uint64_t index = dimension.extent - 1; index > 0; --index) {
    ValueToValueMapTy copies;
    copies[dimension.index] = ConstantInt::get(type, index);
    SmallVector<Instruction*> added;
    for (Instruction* original : dependent) {
      copies[original] = added.emplace_back(original->clone());
      added.back()->insertAfter(original);
    }
    for (const IsolatedRegion& region : regions) {
      for (BasicBlock* block : region.blocks) {
        BasicBlock* copy = CloneBasicBlock(block, copies, "", &body);
        copies[block] = copy;
        append_range(added, make_pointer_range(*copy));
      }
      region.tail->getTerminator()->setSuccessor(0, cast<BasicBlock>(copies[region.head]));
    }
    for (Instruction* copy : added)
      RemapInstruction(copy, copies, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    for (auto [minimum, so_far] : zip(minima, least))
      if (Value* own = copies.lookup(minimum.own))
        so_far = IRBuilder<>(minimum.least).CreateBinaryIntrinsic(Intrinsic::umin, so_far, own);
  }
  for (auto [minimum, value] : zip(minima, least)) minimum.least->replaceAllUsesWith(value);
  nest.replace(dimension, ConstantInt::get(type, 0));
}

void serialize(LoopNest& nest, Dimension dimension, BasicBlock::iterator from) {
  BasicBlock* before = from->getParent();
  BasicBlock* header = before->splitBasicBlock(from);
  Instruction* end = &*find_if(instructions(nest.body), IsaPred<ReturnInst>);
  BasicBlock* latch = end->getParent();
  BasicBlock* exit = latch->splitBasicBlock(end);

  IRBuilder<> builder(header, header->begin());
  PHINode* counter = builder.CreatePHI(dimension.index->getType(), 2);
  latch->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(latch);
  Value* next = builder.CreateAdd(counter, builder.getInt64(1), "", true, true);
  builder.CreateCondBr(builder.CreateICmpULT(next, builder.getInt64(dimension.extent)), header,
                       exit);
  counter->addIncoming(builder.getInt64(0), before);
  counter->addIncoming(next, latch);
  nest.replace(dimension, counter);
}

} // namespace cliffless
