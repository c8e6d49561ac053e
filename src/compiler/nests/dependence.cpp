#include "compiler/nests/dependence.hpp"

#include <llvm/Analysis/DominanceFrontier.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/RegionInfo.h>
#include <llvm/Analysis/RegionIterator.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace cliffless {
namespace {

bool has_cycle_through_entry(const llvm::Region& region) {
  return any_of(predecessors(region.getEntry()),
                [&](BasicBlock* from) { return region.contains(from); });
}

/// The instructions that the region's branches decide on.
SmallVector<Instruction*> controlled_by(llvm::Region& region) {
  SmallVector<Instruction*> controlled;
  for (BasicBlock* block : region.blocks())
    if (block != region.getEntry() || has_cycle_through_entry(region))
      append_range(controlled, make_pointer_range(*block));
  controlled.push_back(region.getEntry()->getTerminator());
  if (region.getExit()) append_range(controlled, make_pointer_range(region.getExit()->phis()));
  return controlled;
}

} // namespace

Dependence::Dependence(Function& function, const Argument& index) : index_(index) {
  DominatorTree dominators(function);
  PostDominatorTree post_dominators(function);
  DominanceFrontier frontier;
  frontier.analyze(dominators);
  RegionInfo tree;
  tree.recalculate(function, &dominators, &post_dominators, &frontier);

  independent_.insert_range(make_pointer_range(instructions(function)));
  SmallSetVector<llvm::Region*, 4> divergent;
  for (SmallVector<const User*> pending(index.users()); !pending.empty();) {
    const auto* instruction = cast<Instruction>(pending.pop_back_val());
    if (!independent_.erase(instruction)) continue;
    append_range(pending, instruction->users());
    if (!instruction->isTerminator() || instruction->getNumSuccessors() < 2) continue;
    llvm::Region* region = tree.getRegionFor(const_cast<BasicBlock*>(instruction->getParent()));
    if (divergent.insert(region)) append_range(pending, controlled_by(*region));
  }

  for (llvm::Region* region : divergent) {
    const auto encloses = [&](llvm::Region* other) {
      return other != region && other->contains(region);
    };
    if (none_of(divergent, encloses))
      regions.push_back({region->getEntry(),
                         region->getExit(),
                         {from_range, region->blocks()},
                         has_cycle_through_entry(*region)});
  }
}

bool Dependence::contains(const Value* value) const {
  return value == &index_ || (isa<Instruction>(value) && !independent_.contains(value));
}

bool Dependence::has_uniform_control(const Instruction& instruction) const {
  return none_of(regions, [&](const Region& region) {
    const BasicBlock* block = instruction.getParent();
    return region.blocks.contains(block) &&
           (block != region.entry || region.entry_is_in_cycle || instruction.isTerminator());
  });
}

} // namespace cliffless
