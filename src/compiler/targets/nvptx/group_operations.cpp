#include "compiler/entry/entry.hpp"
#include "compiler/targets/nvptx/nvptx.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace cliffless {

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
  lower_atomics(kernel);
}

} // namespace cliffless
