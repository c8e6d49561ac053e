#include "optimizer/entry/entry.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Cards before Volta have only relaxed atomics, so on all cards an order becomes fences.
void fence_ordered_atomic(Instruction& access) {
  const auto relax = [&](auto& atomic) {
    const AtomicOrdering ordering = atomic.getOrdering();
    atomic.setOrdering(AtomicOrdering::Monotonic);
    return ordering;
  };
  AtomicOrdering ordering{};
  if (auto* load = dyn_cast<LoadInst>(&access)) ordering = relax(*load);
  if (auto* store = dyn_cast<StoreInst>(&access)) ordering = relax(*store);
  if (auto* update = dyn_cast<AtomicRMWInst>(&access)) ordering = relax(*update);
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access)) {
    ordering = exchange->getMergedOrdering();
    exchange->setSuccessOrdering(AtomicOrdering::Monotonic);
    exchange->setFailureOrdering(AtomicOrdering::Monotonic);
  }
  const SyncScope::ID scope = *getAtomicSyncScopeID(&access);
  const bool is_sequential = ordering == AtomicOrdering::SequentiallyConsistent;
  if (isReleaseOrStronger(ordering))
    IRBuilder<>(&access).CreateFence(is_sequential ? ordering : AtomicOrdering::AcquireRelease,
                                     scope);
  if (isAcquireOrStronger(ordering))
    IRBuilder<>(access.getNextNode()).CreateFence(AtomicOrdering::AcquireRelease, scope);
}

} // namespace

void lower_for_nvptx(Function& kernel) {
  Module& module = *kernel.getParent();
  const auto lower = [&](StringRef name, function_ref<Value*(IRBuilderBase&, CallInst&)> emit) {
    lower_calls(module, name, [&](CallInst& call) {
      IRBuilder<> builder(&call);
      return emit(builder, call);
    });
  };
  // Threads that a short last warp lacks count as having arrived.
  Value* whole_warp = Constant::getAllOnesValue(Type::getInt32Ty(module.getContext()));
  lower("__cliffless_group_barrier", [](IRBuilderBase& b, CallInst&) {
    return b.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b.getInt32(0)});
  });
  lower("__cliffless_sub_group_barrier", [&](IRBuilderBase& b, CallInst&) {
    return b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {whole_warp});
  });
  lower("__cliffless_sub_group_shuffle", [&](IRBuilderBase& b, CallInst& call) {
    return b.CreateIntrinsic(
        Intrinsic::nvvm_shfl_sync_idx_i32,
        {whole_warp, call.getArgOperand(0), call.getArgOperand(1), b.getInt32(31)});
  });
  lower("__cliffless_sub_group_ballot", [&](IRBuilderBase& b, CallInst& call) {
    return b.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {whole_warp, call.getArgOperand(0)});
  });

  for (Instruction& instruction : instructions(kernel))
    if (instruction.isAtomic() && !isa<FenceInst>(instruction)) fence_ordered_atomic(instruction);
}

} // namespace cliffless
