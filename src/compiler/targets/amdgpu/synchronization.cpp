// Barriers, shuffles, ballots and the scopes of atomics.
//
// A wavefront is a run of linear thread ids, so it holds a whole number of sub-groups. One that is
// narrower than the wavefront keeps to its own lanes:
//
//   first = lane in the wavefront & -size
//   shuffle(v, i)   =>   bpermute(v, first + i % size)
//   ballot(c)       =>   the wavefront's ballot >> first, cut to `size` bits
//
// Its neighbours may be elsewhere in the kernel then, which only switches their lanes off.
//
// An atomic update may go to the host's memory, where the hardware's float additions do nothing and
// PCIe has only some integer operations. So none gets the metadata that would rule that out, and
// LLVM uses an instruction only where the chip makes it right for any memory and for denormals.
//
// LLVM sums a wavefront's updates of one address before it applies them. For floats that rounds
// otherwise, which only a relaxed update with an unused result allows. The others hide their
// address.
#include "compiler/targets/amdgpu/lowering.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

using namespace llvm;

namespace cliffless::amdgpu {
namespace {

void rename_scopes(Function& kernel) {
  LLVMContext& context = kernel.getContext();
  for (Instruction& instruction : instructions(kernel))
    for (const auto& [ours, theirs] : {std::pair{"block", "workgroup"}, {"device", "agent"}})
      if (getAtomicSyncScopeID(&instruction) == context.getOrInsertSyncScopeID(ours))
        setAtomicSyncScopeID(&instruction, context.getOrInsertSyncScopeID(theirs));
}

/// The instructions order no memory by themselves.
Value* barrier(IRBuilderBase& b, Intrinsic::ID wait, StringRef scope_name) {
  const SyncScope::ID scope = b.getContext().getOrInsertSyncScopeID(scope_name);
  b.CreateFence(AtomicOrdering::Release, scope);
  Value* call = b.CreateIntrinsic(wait, {});
  b.CreateFence(AtomicOrdering::Acquire, scope);
  return call;
}

Value* first_lane(IRBuilderBase& b, unsigned size, unsigned wavefront_size) {
  if (size == wavefront_size) return b.getInt32(0);
  Value* all = b.getInt32(UINT32_MAX);
  Value* lane = b.CreateIntrinsic(Intrinsic::amdgcn_mbcnt_lo, {all, b.getInt32(0)});
  if (wavefront_size > 32) lane = b.CreateIntrinsic(Intrinsic::amdgcn_mbcnt_hi, {all, lane});
  return b.CreateAnd(lane, wavefront_size - size);
}

} // namespace

void lower_synchronization(Function& kernel, unsigned wavefront_size) {
  rename_scopes(kernel);
  const unsigned size = module_flag(*kernel.getParent(), "cliffless.sub_group_size", 1);
  lower_group_operations(
      kernel, [&](IRBuilderBase& b, GroupOperation operation, CallInst& call) -> Value* {
        switch (operation) {
        case GroupOperation::barrier: return barrier(b, Intrinsic::amdgcn_s_barrier, "workgroup");
        case GroupOperation::sub_group_barrier:
          return barrier(b, Intrinsic::amdgcn_wave_barrier, "wavefront");
        case GroupOperation::shuffle: {
          Value* lane = b.CreateOr(b.CreateAnd(call.getArgOperand(1), size - 1),
                                   first_lane(b, size, wavefront_size));
          return b.CreateIntrinsic(Intrinsic::amdgcn_ds_bpermute,
                                   {b.CreateShl(lane, 2), call.getArgOperand(0)});
        }
        case GroupOperation::ballot: {
          Type* mask = b.getIntNTy(wavefront_size);
          Value* votes = b.CreateIntrinsic(Intrinsic::amdgcn_ballot, mask, call.getArgOperand(0));
          votes = b.CreateLShr(votes, b.CreateZExt(first_lane(b, size, wavefront_size), mask));
          return b.CreateZExt(b.CreateAnd(votes, maskTrailingOnes<std::uint64_t>(size)),
                              call.getType());
        }
        }
      });
}

void keep_float_updates_apart(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (!update ||
        !is_contained({AtomicRMWInst::FAdd, AtomicRMWInst::FSub}, update->getOperation()) ||
        (update->use_empty() && update->getOrdering() == AtomicOrdering::Monotonic))
      continue;
    IRBuilder<> b(update);
    update->setOperand(AtomicRMWInst::getPointerOperandIndex(),
                       opaque(b, update->getPointerOperand()));
  }
}

} // namespace cliffless::amdgpu
