// Barriers, shuffles and ballots. A sub-group is a warp, or an aligned part of one.
//
// Warps are runs of 32 threads in the order of their linear ids, as sub-groups are of work-items.
// Each operation names only its own sub-group's threads, so the parts of a warp may diverge.
// Threads that a short last warp lacks count as having arrived.
#include "compiler/lowering/lowering.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

/// The lane of the warp at which this thread's sub-group starts.
Value* first_lane(IRBuilderBase& b, unsigned size) {
  if (size == warp_size) return b.getInt32(0);
  return b.CreateAnd(b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}), warp_size - size);
}

Value* members(IRBuilderBase& b, unsigned size) {
  return b.CreateShl(b.getInt32(maskTrailingOnes<std::uint32_t>(size)), first_lane(b, size));
}

Value* shuffle(IRBuilderBase& b, unsigned size, Value* value, Value* lane) {
  // The second byte says which bits of the source lane are the thread's own.
  const unsigned segments = (warp_size - size) << 8 | (warp_size - 1);
  return b.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_idx_i32,
                           {members(b, size), value, lane, b.getInt32(segments)});
}

Value* ballot(IRBuilderBase& b, unsigned size, Value* vote) {
  Value* votes = b.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {members(b, size), vote});
  if (size == warp_size) return votes;
  return b.CreateAnd(b.CreateLShr(votes, first_lane(b, size)),
                     maskTrailingOnes<std::uint32_t>(size));
}

} // namespace

void lower_group_operations(Function& kernel) {
  const unsigned size = module_flag(*kernel.getParent(), "cliffless.sub_group_size", warp_size);
  cliffless::lower_group_operations(
      kernel, [&](IRBuilderBase& b, GroupOperation operation, CallInst& call) -> Value* {
        switch (operation) {
        case GroupOperation::barrier:
          return b.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b.getInt32(0)});
        case GroupOperation::sub_group_barrier:
          return b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {members(b, size)});
        case GroupOperation::shuffle:
          return shuffle(b, size, call.getArgOperand(0), call.getArgOperand(1));
        case GroupOperation::ballot:
          return b.CreateZExt(ballot(b, size, call.getArgOperand(0)), call.getType());
        }
      });
}

} // namespace cliffless::nvptx
