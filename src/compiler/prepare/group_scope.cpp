// Runs the group's own code of a hierarchical kernel on all of its threads, with the effect of one.
//
//   n = sizes[g];                      n = sizes[g];  barrier
//   tile[0] = n;               =>      if (leader) tile[0] = n;  barrier
//   for each work-item: ...            ...
//
// All threads compute and load the same values, so they take the same branches and meet at each
// barrier. Whatever has an effect runs in the leader alone, which passes its result on through
// local memory. So does a whole loop over memory without work-items inside. A barrier lies between
// any two uses of memory, unless both are loads by all or both are the leader's.
#include "compiler/prepare/group_scope.hpp"

#include "compiler/analysis/named_calls.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/item_function.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/ir/output.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Who uses memory that the group shares.
enum class Accessor : std::uint8_t { nobody, all_reading, leader, work_items };

bool is_in_frame(const Value* pointer) {
  return all_of(underlying_objects(pointer), IsaPred<AllocaInst>);
}

bool is_unchanging(const Value* pointer) {
  return all_of(underlying_objects(pointer), IsaPred<Argument, GlobalVariable>);
}

Accessor accessor_of(Instruction& instruction) {
  if (!instruction.mayReadOrWriteMemory() || isa<LifetimeIntrinsic, AssumeInst>(instruction))
    return Accessor::nobody;
  if (instruction.isAtomic() || instruction.isVolatile()) return Accessor::leader;
  const auto reading = [](const Value* source) {
    return is_in_frame(source) || is_unchanging(source) ? Accessor::nobody : Accessor::all_reading;
  };
  if (auto* load = dyn_cast<LoadInst>(&instruction)) return reading(load->getPointerOperand());
  if (auto* store = dyn_cast<StoreInst>(&instruction))
    return is_in_frame(store->getPointerOperand()) ? Accessor::nobody : Accessor::leader;
  if (auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
    if (!is_in_frame(fill->getRawDest())) return Accessor::leader;
    const auto* copy = dyn_cast<MemTransferInst>(fill);
    return copy ? reading(copy->getRawSource()) : Accessor::nobody;
  }
  // The other intrinsics only answer questions.
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (!call || call->doesNotReturn() || isa<NoAliasScopeDeclInst>(call)) return Accessor::nobody;
  return is_output(*call) || as_call_of(&instruction, "__cliffless_fence") ? Accessor::leader
                                                                           : Accessor::nobody;
}

class Synchronizer {
public:
  Synchronizer(Function& item, Value* is_leader) : item_(item), is_leader_(is_leader) {
    const SmallVector<WorkItemScope, 2> scopes = *work_item_scopes(item);
    for (const WorkItemScope& scope : scopes) {
      uses_[scope.enter] = Accessor::work_items;
      settled_.insert_range(scope.blocks);
    }
  }

  void run() {
    const LoopInfo loops{DominatorTree(item_)};
    SmallVector<std::pair<BasicBlock*, BasicBlock*>> around_loops;
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      if (!suits_leader(*loop)) continue;
      settled_.insert_range(loop->blocks());
      around_loops.emplace_back(loop->getLoopPreheader(), loop->getUniqueExitBlock());
    }
    SmallVector<Instruction*> effects;
    for (Instruction& instruction : instructions(item_)) {
      if (settled_.contains(instruction.getParent())) continue;
      const Accessor accessor = accessor_of(instruction);
      if (accessor == Accessor::all_reading) uses_[&instruction] = accessor;
      if (accessor == Accessor::leader) effects.push_back(&instruction);
    }
    // One loop's exit may be the next one's preheader, so each branch is found before any split.
    const auto entries =
        map_to_vector(around_loops, [](auto at) { return at.first->getTerminator(); });
    for (auto [entry, around] : zip(entries, around_loops)) leave_to_leader(*entry, *around.second);
    for (Instruction* effect : effects) leave_to_leader(*effect);

    for (auto [use, accessor] : uses_) {
      IRBuilder<> builder(use);
      if (follows_another(*use, accessor))
        emit_call(builder, "__cliffless_group_barrier", builder.getVoidTy());
    }
  }

private:
  bool suits_leader(const Loop& loop) const {
    if (!loop.getLoopPreheader() || !loop.getUniqueExitBlock() || !loop.hasDedicatedExits())
      return false;
    bool uses_memory = false;
    for (BasicBlock* block : loop.blocks()) {
      if (settled_.contains(block)) return false;
      for (Instruction& instruction : *block) {
        const auto is_private = [](const Value* operand) {
          return operand->getType()->isPointerTy() && is_in_frame(operand);
        };
        if (any_of(instruction.operand_values(), is_private)) return false;
        uses_memory |= accessor_of(instruction) != Accessor::nobody;
      }
    }
    return uses_memory;
  }

  /// Gives all threads, from the start of `after` on, a result of the leader's.
  void broadcast(Instruction& result, BasicBlock& after) {
    if (result.use_empty()) return;
    Value* slot = emit_group_variable(item_, result.getType());
    LoadInst* copy = IRBuilder<>(&after.front()).CreateLoad(result.getType(), slot);
    result.replaceAllUsesWith(copy);
    IRBuilder<>(result.getParent()->getTerminator()).CreateStore(&result, slot);
    uses_[copy] = Accessor::all_reading;
  }

  void leave_to_leader(Instruction& effect) {
    BasicBlock* before = effect.getParent();
    Instruction* guarded = SplitBlockAndInsertIfThen(is_leader_, &effect, false);
    effect.moveBefore(guarded->getIterator());
    uses_[before->getTerminator()] = Accessor::leader;
    broadcast(effect, *guarded->getSuccessor(0));
  }

  /// A loop in LCSSA form, by the branch into it and its exit.
  void leave_to_leader(Instruction& entry, BasicBlock& exit) {
    BasicBlock* after = exit.splitBasicBlock(exit.getFirstNonPHIIt());
    uses_[IRBuilder<>(&entry).CreateCondBr(is_leader_, entry.getSuccessor(0), after)] =
        Accessor::leader;
    entry.eraseFromParent();
    for (PHINode& result : exit.phis()) broadcast(result, *after);
  }

  /// Whether, on some path, the last use of memory before this one needs a barrier after it.
  bool follows_another(Instruction& use, Accessor accessor) const {
    SmallPtrSet<BasicBlock*, 16> visited;
    using Rest = std::pair<BasicBlock*, BasicBlock::reverse_iterator>;
    for (SmallVector<Rest> pending{{use.getParent(), std::next(use.getReverseIterator())}};
         !pending.empty();) {
      const auto [block, from] = pending.pop_back_val();
      const auto last = std::find_if(from, block->rend(),
                                     [&](Instruction& other) { return uses_.contains(&other); });
      if (last != block->rend()) {
        if (uses_.lookup(&*last) != accessor || accessor == Accessor::work_items) return true;
        continue;
      }
      for (BasicBlock* earlier : predecessors(block))
        if (visited.insert(earlier).second) pending.emplace_back(earlier, earlier->rbegin());
    }
    return false;
  }

  Function& item_;
  Value* is_leader_;
  /// By the instruction that all threads reach just before the use.
  MapVector<Instruction*, Accessor> uses_;
  /// Blocks of the work-items, or of the leader alone.
  SmallPtrSet<BasicBlock*, 32> settled_;
};

} // namespace

std::optional<SmallVector<WorkItemScope, 2>> work_item_scopes(Function& item) {
  SmallVector<WorkItemScope, 2> scopes;
  for (Instruction* marker : to_vector(make_pointer_range(instructions(item)))) {
    if (CallInst* enter = as_call_of(marker, enter_marker)) {
      if (enter->getPrevNode()) enter->getParent()->splitBasicBlock(enter);
      scopes.push_back({enter, nullptr, {}});
    } else if (as_call_of(marker, leave_marker)) {
      const auto* next = dyn_cast<BranchInst>(marker->getNextNode());
      if (!next || next->isConditional())
        marker->getParent()->splitBasicBlock(marker->getNextNode());
    }
  }

  const DominatorTree dominators(item);
  for (auto& [enter, leave, blocks] : scopes) {
    blocks.insert(enter->getParent());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      BasicBlock* block = blocks[i];
      if (!dominators.dominates(enter->getParent(), block) ||
          (i > 0 && as_call_of(&block->front(), enter_marker)))
        return std::nullopt;
      Instruction* last = block->getTerminator()->getPrevNode();
      if (CallInst* end = last ? as_call_of(last, leave_marker) : nullptr) {
        if (std::exchange(leave, end)) return std::nullopt;
      } else {
        blocks.insert_range(successors(block));
      }
    }
    if (!leave) return std::nullopt;
  }
  return scopes;
}

Value* emit_group_variable(Function& item, std::uint64_t size, Align alignment) {
  IRBuilder<> builder(&item.front().front());
  return emit_call(builder, "__cliffless_group_variable", builder.getPtrTy(),
                   {builder.getInt64(size), builder.getInt64(alignment.value())});
}

Value* emit_group_variable(Function& item, Type* type) {
  const DataLayout& layout = item.getDataLayout();
  return emit_group_variable(item, layout.getTypeAllocSize(type), layout.getPrefTypeAlign(type));
}

void synchronize_group_scope(Function& item, Value* is_leader) {
  run_passes(item, "loop-simplify,lcssa", nullptr);
  Synchronizer(item, is_leader).run();
}

} // namespace cliffless
