// Prefetches the arrays that a loop with shuffles streams through.
//
//   for (...) sum = scan(a[i], sum);     =>     for (...) { prefetch(&a[i + 4 * step]);  ... }
//
// A GPU hides a load's latency behind the loads of later iterations, which unrolling brings
// forward. That does not happen across shuffles, so each iteration waits for memory in turn.
// A prefetch changes no value and never faults, so it may reach beyond the array.
#include "compiler/analysis/evolution.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

constexpr std::int64_t rounds_ahead = 4, cache_line = 128;
constexpr unsigned least_trip_count = 8;
/// A loop with more has enough loads in flight.
constexpr std::size_t most_streams = 2;

bool calls(const Loop& loop, Intrinsic::ID intrinsic) {
  return any_of(loop.blocks(), [&](const BasicBlock* block) {
    return any_of(*block, [&](const Instruction& instruction) {
      const auto* call = dyn_cast<IntrinsicInst>(&instruction);
      return call && call->getIntrinsicID() == intrinsic;
    });
  });
}

struct Stream {
  LoadInst* load;
  std::int64_t step; ///< In bytes.
};

/// The plain loads from global memory that go on to another cache line in each iteration.
SmallVector<Stream> streams_of(const Loop& loop, Evolution& evolution) {
  SmallVector<Stream> streams;
  for (BasicBlock* block : loop.blocks())
    for (Instruction& instruction : *block) {
      auto* load = dyn_cast<LoadInst>(&instruction);
      if (!load || !load->isSimple() ||
          load->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GLOBAL)
        continue;
      const auto* address = dyn_cast<SCEVAddRecExpr>(evolution->getSCEV(load->getPointerOperand()));
      if (!address || address->getLoop() != &loop) continue;
      const auto* step = dyn_cast<SCEVConstant>(address->getStepRecurrence(*evolution));
      if (step && step->getAPInt().isSignedIntN(32) && step->getAPInt().abs().uge(cache_line))
        streams.push_back({load, step->getAPInt().getSExtValue()});
    }
  return streams;
}

} // namespace

void prefetch_streams(Kernel& kernel) {
  Function& run = *kernel.module.getFunction("cliffless_run");
  if (!kernel.module.getFunction(Intrinsic::getName(Intrinsic::nvvm_shfl_sync_idx_i32))) return;
  DominatorTree dominators(run);
  LoopInfo loops(dominators);
  Evolution evolution(run, dominators, loops);
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    const unsigned trip_count = evolution->getSmallConstantMaxTripCount(loop);
    if (!loop->isInnermost() || (trip_count != 0 && trip_count < least_trip_count) ||
        !calls(*loop, Intrinsic::nvvm_shfl_sync_idx_i32) ||
        calls(*loop, Intrinsic::nvvm_barrier_cta_sync_aligned_all))
      continue;
    const SmallVector<Stream> streams = streams_of(*loop, evolution);
    if (streams.size() > most_streams) continue;
    for (const auto [load, step] : streams) {
      IRBuilder<> builder(load);
      Value* ahead =
          builder.CreatePtrAdd(load->getPointerOperand(), builder.getInt64(rounds_ahead * step));
      // LLVM has an intrinsic for this only from sm_90 on.
      builder.CreateCall(
          InlineAsm::get(FunctionType::get(builder.getVoidTy(), ahead->getType(), false),
                         "prefetch.global.L2 [$0];", "l", true),
          ahead);
      kernel.remark(Pass::stream, true, load, "this load is prefetched, as its loop has shuffles");
    }
  }
}

} // namespace cliffless::nvptx
