// Lets jammed work-items share a load that each makes under a condition of its own, as in a product
// that skips zeros.
//
//   if (a != 0) s += a * b[k][x]     =>     if (any a != 0) s = a != 0 ? s + a * b[k][x] : s
//
// The load's address is the same for all of them, so it is made only if one of them makes it. The
// rest of the block cannot trap and has no effect, and a work-item that would skip it drops the
// results.
//
// It gives up on a block that stores, loads anything else, or has an `else`. Without mask registers
// the choices would cost more than the branches.
#include "compiler/nests/flatten_conditions.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace cliffless {
namespace {

JammedMinimum flatten(BasicBlock& block) {
  BasicBlock* before = block.getSinglePredecessor();
  auto& branch = cast<BranchInst>(*before->getTerminator());
  IRBuilder<> builder(&branch);
  Value* condition = branch.getCondition();
  if (branch.getSuccessor(0) == &block)
    branch.swapSuccessors();
  else
    condition = builder.CreateNot(condition);
  Value* enters = builder.Insert(new FreezeInst(condition));
  Instruction* skips = builder.Insert(BinaryOperator::CreateNot(enters));
  Instruction* all_skip = builder.Insert(new FreezeInst(PoisonValue::get(skips->getType())));
  branch.setCondition(all_skip);
  // Or it would become a branch for each work-item again.
  MDNode* unpredictable = MDNode::get(block.getContext(), {});
  branch.setMetadata(LLVMContext::MD_unpredictable, unpredictable);

  for (Instruction& instruction : block)
    if (!isa<LoadInst>(instruction)) instruction.dropUBImplyingAttrsAndMetadata();
  builder.SetInsertPoint(block.getTerminator());
  for (PHINode& result : block.getSingleSuccessor()->phis()) {
    auto* choice = builder.Insert(SelectInst::Create(
        enters, result.getIncomingValueForBlock(&block), result.getIncomingValueForBlock(before)));
    choice->setMetadata(LLVMContext::MD_unpredictable, unpredictable);
    result.setIncomingValueForBlock(&block, choice);
  }
  return {skips, all_skip};
}

} // namespace

bool can_flatten(BasicBlock& block, const Dependence& dependence) {
  const auto is_around_block = [&](const Dependence::Region& region) {
    return region.entry == block.getSinglePredecessor() && !region.entry_is_in_cycle &&
           region.blocks.size() == 2 && region.exit && region.exit == block.getSingleSuccessor() &&
           isa<BranchInst>(region.entry->getTerminator());
  };
  if (none_of(dependence.regions, is_around_block)) return false;

  SmallPtrSet<const Value*, 8> shared;
  const auto is_shared = [&](const Value* value) {
    return shared.contains(value) || !dependence.contains(value);
  };
  bool has_load = false;
  for (Instruction& instruction : drop_end(block)) {
    const auto* load = dyn_cast<LoadInst>(&instruction);
    if (all_of(instruction.operand_values(), is_shared)) shared.insert(&instruction);
    if (load ? !load->isSimple() || !shared.contains(load)
             : !isSafeToSpeculativelyExecute(&instruction))
      return false;
    has_load |= load != nullptr;
  }
  return has_load;
}

SmallVector<JammedMinimum> flatten_conditions(LoopNest& nest, Dimension dimension) {
  if (!nest.kernel.target.has_mask_registers) return {};
  const Dependence dependence(nest.body, *dimension.index);
  const LoopInfo loops{DominatorTree(nest.body)};
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock& block : nest.body)
    if (loops.getLoopFor(&block) && can_flatten(block, dependence)) blocks.push_back(&block);
  return SmallVector<JammedMinimum>(
      map_range(blocks, [](BasicBlock* block) { return flatten(*block); }));
}

} // namespace cliffless
