// Merges the atomic updates that the threads of a warp make to one address at the same time.
//
//   sums[row].fetch_add(v)     =>     total = the sum of v over the threads with this address
//                                     if (this is the first of them) sums[row].fetch_add(total)
//
// The threads find each other at run time, so any control flow and any addresses are right. They
// wait for each other before and after the update, so it keeps its place in each one's order of
// accesses, and the kernel may read the location or wait for it.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

Value* shuffle(IRBuilderBase& b, Intrinsic::ID kind, Value* peers, Value* value, Value* lane) {
  auto* words = FixedVectorType::get(b.getInt32Ty(), value->getType()->getScalarSizeInBits() / 32);
  Value* result = b.CreateBitCast(value, words);
  for (unsigned index = 0; index < words->getNumElements(); ++index) {
    Value* word = b.CreateIntrinsic(
        kind, {peers, b.CreateExtractElement(result, index), lane, b.getInt32(warp_size - 1)});
    result = b.CreateInsertElement(result, word, index);
  }
  return b.CreateBitCast(result, value->getType());
}

/// Gives the first of the peers their total.
class Merger : public IRBuilder<> {
public:
  Merger(BasicBlock* block, AtomicRMWInst& update)
      : IRBuilder<>(block), update_(update),
        peers_(CreateIntrinsic(Intrinsic::nvvm_match_any_sync_i64,
                               {CreateIntrinsic(Intrinsic::nvvm_activemask, {}),
                                CreatePtrToInt(update.getPointerOperand(), getInt64Ty())})),
        total_(emit_variable(*this, update.getType(), "total")) {}

  void run() {
    CreateStore(update_.getValOperand(), total_);
    emit_if(
        *this, CreateIsNull(CreateNot(peers_)), [&] { add_whole_warp(); }, [&] { add_peers(); },
        Odds::likely);
    CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {peers_});
    emit_if(*this, CreateIsNull(peers_in(Intrinsic::nvvm_read_ptx_sreg_lanemask_lt)), [&] {
      update_.setOperand(1, total());
      update_.moveBefore(*GetInsertBlock(), GetInsertPoint());
    });
    CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {peers_});
  }

private:
  Value* total() { return CreateLoad(update_.getType(), total_); }
  Value* peers_in(Intrinsic::ID lanes) { return CreateAnd(peers_, CreateIntrinsic(lanes, {})); }
  Value* merged(Value* own, Value* other) {
    return buildAtomicRMWValue(merge_operation(update_), *this, own, other);
  }

  void add_whole_warp() {
    Value* sum = total();
    for (unsigned distance = warp_size / 2; distance > 0; distance /= 2)
      sum = merged(sum, shuffle(*this, Intrinsic::nvvm_shfl_sync_bfly_i32, getInt32(UINT32_MAX),
                                sum, getInt32(distance)));
    CreateStore(sum, total_);
  }

  /// Each thread points to the next of its peers, and each round adds that one's total and takes
  /// over its pointer.
  void add_peers() {
    Value* next = emit_variable(*this, getInt32Ty(), "next");
    Value* later = peers_in(Intrinsic::nvvm_read_ptx_sreg_lanemask_gt);
    CreateStore(CreateBinaryIntrinsic(Intrinsic::cttz, later, getFalse()), next);
    Value* others = CreateSub(CreateUnaryIntrinsic(Intrinsic::ctpop, peers_), getInt32(1));
    Value* rounds =
        CreateSub(getInt32(warp_size), CreateBinaryIntrinsic(Intrinsic::ctlz, others, getFalse()));
    emit_for(*this, getInt32(0), rounds, getInt32(1), [&](Value*) {
      Value *own = total(), *peer = CreateLoad(getInt32Ty(), next);
      const auto of_peer = [&](Value* value) {
        return shuffle(*this, Intrinsic::nvvm_shfl_sync_idx_i32, peers_, value, peer);
      };
      Value* exists = CreateICmpULT(peer, getInt32(warp_size));
      CreateStore(CreateSelect(exists, merged(own, of_peer(own)), own), total_);
      CreateStore(CreateSelect(exists, of_peer(peer), peer), next);
    });
  }

  AtomicRMWInst& update_;
  Value *peers_, *total_;
};

void merge(AtomicRMWInst& update) {
  BasicBlock* before = update.getParent();
  BasicBlock* after = before->splitBasicBlock(&update, "merged");
  before->getTerminator()->eraseFromParent();
  Merger merger(before, update);
  merger.run();
  merger.CreateBr(after);
}

} // namespace

void merge_warp_updates(Function& kernel) {
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(kernel))))
    if (auto* update = dyn_cast<AtomicRMWInst>(instruction);
        update && has_shared_address(*update) && update->getType()->getScalarSizeInBits() >= 32)
      merge(*update);
}

} // namespace cliffless::nvptx
