// Aggregates the lanes' updates of one variable into one atomic operation.
//
//   slot = count.fetch_add(n)     =>     slot = count.fetch_add(sum of all n) + sum of earlier n
//
// The result is always one that the lanes could have got one after the other. So floating-point
// terms are added to the old value one by one, inside a single compare-and-swap, unless the update
// is unordered and so counts as a reduction.
#include "compiler/analysis/accesses.hpp"
#include "compiler/widen/widen.hpp"

#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// The operands, with one that changes nothing in each inactive lane.
Value* operands_of(LaneBuilder& b, AtomicRMWInst& update, RecurKind kind) {
  Value* identity = getRecurrenceIdentity(kind, update.getType(), {});
  return b.blend(b.mask, b.wide(update.getValOperand()), b.CreateVectorSplat(b.lanes, identity));
}

Value* update_once(LaneBuilder& b, AtomicRMWInst& update, Value* total) {
  return b.copy_with(update, [&](Value* operand) {
    return operand == update.getPointerOperand() ? b.first(operand) : total;
  });
}

Value* total_of(LaneBuilder& b, AtomicRMWInst& update, RecurKind kind) {
  Value* total = createSimpleReduction(b, operands_of(b, update, kind), kind);
  if (kind == RecurKind::FAdd) cast<Instruction>(total)->setHasAllowReassoc(true);
  return total;
}

Value* add_with_prefix_sums(LaneBuilder& b, AtomicRMWInst& update) {
  Value* terms = operands_of(b, update, RecurKind::Add);
  Value* sums = terms;
  for (unsigned distance = 1; distance < b.lanes; distance *= 2) {
    SmallVector<int> earlier;
    for (unsigned lane = 0; lane < b.lanes; ++lane)
      earlier.push_back(lane < distance ? b.lanes : lane - distance);
    sums = b.CreateAdd(
        sums, b.CreateShuffleVector(sums, Constant::getNullValue(sums->getType()), earlier));
  }
  Value* old = update_once(b, update, b.CreateExtractElement(sums, b.lanes - 1));
  return b.CreateBinOp(update.getOperation() == AtomicRMWInst::Add ? Instruction::Add
                                                                   : Instruction::Sub,
                       b.CreateVectorSplat(b.lanes, old), b.CreateSub(sums, terms));
}

bool may_change_nothing(const AtomicRMWInst& update) {
  return is_unordered(update) && !is_privatized(update) &&
         update.getSyncScopeID() != SyncScope::SingleThread && update.getType()->isIntegerTy() &&
         !isa<Constant>(update.getValOperand());
}

/// Skips the lanes that add zero, as most do when a work-group delivers a sparse histogram.
Value* update_where_needed(LaneBuilder& b, AtomicRMWInst& update, RecurKind kind) {
  Value* identities =
      b.CreateVectorSplat(b.lanes, getRecurrenceIdentity(kind, update.getType(), {}));
  const SaveAndRestore needed(b.mask, b.CreateICmpNE(operands_of(b, update, kind), identities));
  emit_if(b, b.any_of_lanes(b.mask), [&] { b.replicate(update); });
  return nullptr;
}

void add_floats_in_order(LaneBuilder& b, AtomicRMWInst& update) {
  Type* type = update.getType();
  Type* bits = b.getIntNTy(type->getPrimitiveSizeInBits());
  Value* address = b.first(update.getPointerOperand());
  AllocaInst* sum = emit_variable(b, type, "sum");
  BasicBlock* attempt = new_block(b, "attempt");
  b.CreateBr(attempt);
  b.SetInsertPoint(attempt);
  LoadInst* old = b.CreateAlignedLoad(bits, address, update.getAlign());
  old->setAtomic(AtomicOrdering::Monotonic, update.getSyncScopeID());
  b.CreateStore(b.CreateBitCast(old, type), sum);
  const auto opcode =
      update.getOperation() == AtomicRMWInst::FAdd ? Instruction::FAdd : Instruction::FSub;
  const auto add_lane = [&](Value* lane) {
    Value* term = b.in_lane(update.getValOperand(), lane);
    return b.CreateStore(b.CreateBinOp(opcode, b.CreateLoad(type, sum), term), sum);
  };
  if (b.all_active())
    b.for_all_lanes(b.getVoidTy(), add_lane);
  else
    b.for_active_lanes(b.getVoidTy(), add_lane);
  Value* exchange = b.CreateAtomicCmpXchg(
      address, old, b.CreateBitCast(b.CreateLoad(type, sum), bits), update.getAlign(),
      update.getOrdering(), AtomicOrdering::Monotonic, update.getSyncScopeID());
  BasicBlock* done = new_block(b, "added");
  b.CreateCondBr(b.CreateExtractValue(exchange, 1), done, attempt);
  b.SetInsertPoint(done);
}

} // namespace

Value* widen_atomic_update(LaneBuilder& b, AtomicRMWInst& update) {
  if (update.isVolatile()) return b.replicate(update);
  const std::optional<RecurKind> kind = reduction_kind(update);
  if (!b.shapes[update.getPointerOperand()].is_uniform()) {
    if (may_change_nothing(update)) return update_where_needed(b, update, *kind);
    return is_unordered(update) ? update_by_indices(b, update) : b.replicate(update);
  }
  if (!update.use_empty())
    return kind == RecurKind::Add ? add_with_prefix_sums(b, update) : b.replicate(update);

  const bool adds_floats = kind == RecurKind::FAdd;
  if (kind && (!adds_floats || is_unordered(update)))
    update_once(b, update, total_of(b, update, *kind));
  else if (adds_floats && update.getSyncScopeID() != SyncScope::SingleThread)
    add_floats_in_order(b, update);
  else
    b.replicate(update);
  return nullptr;
}

} // namespace cliffless
