// Cuts a body at its barriers, so that a CPU thread can run a work-group as plain loops.
//
//   A; barrier; B     =>     region 0:  A; save what B needs; return 1
//                            region 1:  restore it; B; return 0
//
// A region is all that can run from one barrier to the next, found by following the branches. So
// barriers in nested loops and under conditions need no rules of their own. A value that is cheap
// to compute from the parameters, such as an address, is computed again instead of being saved.
// A private array is kept for each run of lanes only if something may read after a barrier what was
// written before it. The runs take turns with one copy of each other array, which so stays cached.
//
// The interior body and the general one have a copy each of every barrier. Both copies start the
// same region, and a run of lanes remembers which it stopped at.
#include "compiler/entry/entry.hpp"
#include "compiler/ir/llvm_passes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include <map>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned most_recomputed_instructions = 24;

/// The block that ends in a barrier, and the empty one that follows it.
struct Cut {
  BasicBlock* before;
  BasicBlock* after;
  /// Copies of one barrier have the same key. Turns sort last.
  std::pair<bool, unsigned> key;
};

/// The memory that one run of lanes keeps across barriers, or that all use in turn.
class Context {
public:
  explicit Context(Argument& base) : base_(base) {}

  /// Tells LLVM that only the parameter leads there, unless an address may be kept: a later call
  /// would then reach the memory by one that it loads. The function must be complete.
  void mark_unless_remembered() {
    SmallSetVector<const Value*, 32> addresses;
    addresses.insert(&base_);
    for (std::size_t next = 0; next < addresses.size(); ++next)
      for (const Use& use : addresses[next]->uses()) {
        const User* user = use.getUser();
        if (isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst, InsertElementInst,
                ExtractElementInst, ShuffleVectorInst>(user))
          addresses.insert(user);
        else if (!is_address_of_access(use) && !isa<ICmpInst>(user))
          return;
      }
    base_.addAttr(Attribute::NoAlias);
  }

  Value* reserve(std::uint64_t bytes, Align wanted) {
    const std::uint64_t offset = alignTo(size, wanted);
    size = offset + bytes;
    alignment = std::max(alignment, wanted);
    IRBuilder<> builder(&base_.getParent()->getEntryBlock().front());
    return builder.CreateInBoundsPtrAdd(&base_, builder.getInt64(offset));
  }

  std::uint64_t size = 0;
  Align alignment{1};

private:
  Argument& base_;
};

/// The blocks at whose start the value is still needed.
SmallPtrSet<BasicBlock*, 16> live_in(Instruction& value) {
  SmallVector<BasicBlock*> pending;
  for (Use& use : value.uses()) {
    auto* phi = dyn_cast<PHINode>(use.getUser());
    pending.push_back(phi ? phi->getIncomingBlock(use)
                          : cast<Instruction>(use.getUser())->getParent());
  }
  SmallPtrSet<BasicBlock*, 16> blocks;
  while (!pending.empty()) {
    BasicBlock* block = pending.pop_back_val();
    if (block != value.getParent() && blocks.insert(block).second)
      append_range(pending, predecessors(block));
  }
  return blocks;
}

/// The blocks that can run after this one without a barrier between, itself included.
SmallPtrSet<BasicBlock*, 16> same_region(BasicBlock& start, ArrayRef<Cut> cuts) {
  SmallPtrSet<BasicBlock*, 16> blocks;
  for (SmallVector<BasicBlock*> pending{&start}; !pending.empty();) {
    BasicBlock* block = pending.pop_back_val();
    if (blocks.insert(block).second &&
        none_of(cuts, [&](const Cut& cut) { return cut.before == block; }))
      append_range(pending, successors(block));
  }
  return blocks;
}

bool is_cheap_to_repeat(Value* value, unsigned& budget) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent()->isEntryBlock()) return true;
  const bool is_slow = isa<CallInst, FreezeInst>(instruction) ||
                       instruction->getOpcode() == Instruction::FDiv ||
                       (instruction->isIntDivRem() && !isa<Constant>(instruction->getOperand(1)));
  if (budget == 0) return false;
  --budget;
  return !is_slow && !isa<PHINode>(instruction) && !instruction->mayReadOrWriteMemory() &&
         all_of(instruction->operands(),
                [&](Value* operand) { return is_cheap_to_repeat(operand, budget); });
}

Value* repeat(Value* value, IRBuilderBase& builder) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent()->isEntryBlock()) return value;
  Instruction* copy = instruction->clone();
  for (Use& use : copy->operands()) use.set(repeat(use, builder));
  return builder.Insert(copy);
}

/// A value that is needed after some barriers, and what it is there.
struct Survivor {
  Instruction* value;
  SmallVector<std::pair<BasicBlock*, Value*>> restored;
  SmallVector<Use*> uses;
};

/// Masks are saved in the width of the values that they select between.
Type* saved_type(Type* type) {
  return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(32) : type;
}

void save(Survivor& survivor, ArrayRef<Cut> cuts, ArrayRef<Cut> crossed, Context& context) {
  Instruction& value = *survivor.value;
  Type* type = saved_type(value.getType());
  const DataLayout& layout = value.getDataLayout();
  const Align alignment = std::min(layout.getPrefTypeAlign(type), Align(64));
  Value* slot = context.reserve(layout.getTypeAllocSize(type), alignment);
  const SmallPtrSet<BasicBlock*, 16> fresh = same_region(*value.getParent(), cuts);
  for (const Cut& cut : crossed) {
    IRBuilder<> builder(cut.before->getTerminator());
    if (fresh.contains(cut.before)) {
      Value* saved = type == value.getType() ? &value : builder.CreateSExt(&value, type);
      StoreInst* store = builder.CreateAlignedStore(saved, slot, alignment);
      survivor.uses.push_back(
          &(saved == &value ? store : cast<Instruction>(saved))->getOperandUse(0));
    }
    builder.SetInsertPoint(cut.after->getTerminator());
    Value* loaded = builder.CreateAlignedLoad(type, slot, alignment);
    survivor.restored.emplace_back(cut.after,
                                   type == value.getType() ? loaded : builder.CreateIsNeg(loaded));
  }
}

/// Makes each cut return the number of its region, at which the switch resumes. Returns how many
/// regions there are.
unsigned return_and_resume(ArrayRef<Cut> cuts, SwitchInst& resume, Context& context) {
  std::map<decltype(Cut::key), SmallVector<Cut, 2>> barriers;
  for (const Cut& cut : cuts) barriers[cut.key].push_back(cut);
  Value* stopped_at = barriers.size() < cuts.size() ? context.reserve(4, Align(4)) : nullptr;

  IRBuilder<> builder(resume.getContext());
  unsigned region = 1;
  for (const SmallVector<Cut, 2>& copies : make_second_range(barriers)) {
    BasicBlock* start = copies.front().after;
    if (copies.size() > 1) {
      builder.SetInsertPoint(
          start = BasicBlock::Create(resume.getContext(), "which", resume.getFunction()));
      SwitchInst* choice = builder.CreateSwitch(
          builder.CreateLoad(builder.getInt32Ty(), stopped_at), copies.front().after);
      for (unsigned copy = 1; copy < copies.size(); ++copy)
        choice->addCase(builder.getInt32(copy), copies[copy].after);
    }
    resume.addCase(builder.getInt32(region), start);
    for (auto [copy, cut] : enumerate(copies)) {
      cut.before->getTerminator()->eraseFromParent();
      builder.SetInsertPoint(cut.before);
      if (copies.size() > 1) builder.CreateStore(builder.getInt32(copy), stopped_at);
      builder.CreateRet(builder.getInt32(region));
    }
    ++region;
  }
  return region;
}

} // namespace

Regions cut_at_barriers(Function& body) {
  run_passes(body, "early-cse,adce", nullptr); // What is dead or doubled would be saved too.
  IRBuilder<> builder(body.getContext());
  Function& function = *extend_signature(
      body, {builder.getPtrTy(), builder.getPtrTy(), builder.getInt32Ty()}, builder.getInt32Ty());
  BasicBlock* start = &function.getEntryBlock();
  BasicBlock* entry = BasicBlock::Create(function.getContext(), "resume", &function, start);
  builder.SetInsertPoint(entry);
  SwitchInst* resume = builder.CreateSwitch(function.getArg(function.arg_size() - 1), start);

  Context context(*function.getArg(function.arg_size() - 3)),
      shared(*function.getArg(function.arg_size() - 2));
  SmallPtrSet<const Instruction*, 4> kept;
  for (Instruction& instruction : instructions(function))
    if (auto* array = dyn_cast<AllocaInst>(&instruction); array && lives_across_barriers(*array))
      kept.insert(array);
  SmallVector<Cut> cuts;
  for (Instruction* instruction :
       SmallVector<Instruction*>(make_pointer_range(instructions(function)))) {
    if (auto* array = dyn_cast<AllocaInst>(instruction)) {
      Context& place = kept.contains(array) ? context : shared;
      array->replaceAllUsesWith(
          place.reserve(*array->getAllocationSize(function.getDataLayout()), array->getAlign()));
    } else if (group_operation(*instruction) == GroupOperation::barrier) {
      BasicBlock* before = instruction->getParent();
      before->splitBasicBlock(instruction);
      cuts.push_back({before,
                      before->splitBasicBlock(before->getTerminator(), "after.barrier"),
                      {is_yield(*instruction), barrier_number(*instruction)}});
    } else if (isa<ReturnInst>(instruction)) {
      IRBuilder<>(instruction).CreateRet(builder.getInt32(0));
    } else {
      continue;
    }
    instruction->eraseFromParent();
  }

  // Everything is decided on the uncut function, where each definition dominates its uses.
  SmallVector<std::pair<Survivor, SmallVector<Cut>>, 0> survivors;
  for (Instruction& value : instructions(function)) {
    if (value.getParent() == entry) continue;
    const SmallPtrSet<BasicBlock*, 16> needed = live_in(value);
    SmallVector<Cut> crossed(
        make_filter_range(cuts, [&](const Cut& cut) { return needed.contains(cut.after); }));
    if (!crossed.empty())
      survivors.push_back(
          {{&value, {}, SmallVector<Use*>(make_pointer_range(value.uses()))}, crossed});
  }
  for (auto& [survivor, crossed] : survivors) {
    if (unsigned budget = most_recomputed_instructions;
        !is_cheap_to_repeat(survivor.value, budget)) {
      save(survivor, cuts, crossed, context);
      continue;
    }
    for (const Cut& cut : crossed) {
      builder.SetInsertPoint(cut.after->getTerminator());
      survivor.restored.emplace_back(cut.after, repeat(survivor.value, builder));
    }
  }

  const unsigned regions = return_and_resume(cuts, *resume, context);
  for (auto& [survivor, crossed] : survivors) {
    SSAUpdater updater;
    updater.Initialize(survivor.value->getType(), survivor.value->getName());
    updater.AddAvailableValue(survivor.value->getParent(), survivor.value);
    for (auto [block, value] : survivor.restored) updater.AddAvailableValue(block, value);
    for (Use* use : survivor.uses) updater.RewriteUseAfterInsertions(*use);
  }
  context.mark_unless_remembered();
  shared.mark_unless_remembered();
  return {&function, regions, alignTo(context.size, context.alignment), shared.size,
          std::max(context.alignment, shared.alignment)};
}

} // namespace cliffless
