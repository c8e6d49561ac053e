// LLVM writes each atomic update that PTX has as a bare `atom`. That is relaxed, has the scope of
// the device, and flushes the denormals of a float sum in global memory. This adds what is missing.
//
//   atomicrmw fadd p, v     =>     if (|v| >= 2^-101) atom.add.f32 p, v
//                                  else if (v is normal) the same, then add back what it flushed
//                                  else a loop of compare-and-swap
//
// From 2^-101 on, flushing changes nothing. A denormal is less than half the distance from `v` to
// either neighbour, so it cannot move the rounded sum. And a sum that cancels has two terms of at
// least 2^-102, so it is a multiple of 2^-125, and no denormal. Below that, the old value tells
// which one denormal was flushed: itself, or the sum. Adding it afterwards only reorders the terms,
// and spares sums of small numbers a loop in which all threads contend.
#include "compiler/ir/control.hpp"
#include "compiler/targets/nvptx/lowering.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/NVPTXAddrSpace.h>

using namespace llvm;

namespace cliffless::nvptx {
namespace {

constexpr double least_term_that_hides_denormals = 0x1p-101;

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

/// Local and private memory keep denormals, and nothing outside the device sees them.
bool may_be_global(const Value* address) {
  const Value* object = getUnderlyingObjectAggressive(address);
  return !isa<AllocaInst>(object) &&
         object->getType()->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED;
}

/// PTX has no atomic subtraction.
void add_the_negative(AtomicRMWInst& update) {
  const bool is_integer = update.getOperation() == AtomicRMWInst::Sub;
  if (!is_integer && update.getOperation() != AtomicRMWInst::FSub) return;
  IRBuilder<> builder(&update);
  Value* term = update.getValOperand();
  update.setOperation(is_integer ? AtomicRMWInst::Add : AtomicRMWInst::FAdd);
  update.setOperand(1, is_integer ? builder.CreateNeg(term) : builder.CreateFNeg(term));
}

/// Returns the old value. A term that changes nothing, such as zero, needs no write.
Value* add_by_exchange(IRBuilderBase& b, Value* address, Value* term, SyncScope::ID scope) {
  BasicBlock* attempt = new_block(b, "attempt");
  BasicBlock* exchange = new_block(b, "exchange");
  BasicBlock* done = new_block(b, "added");
  b.CreateBr(attempt);
  b.SetInsertPoint(attempt);
  LoadInst* seen = b.CreateLoad(b.getInt32Ty(), address);
  seen->setAtomic(AtomicOrdering::Monotonic, scope);
  Value* old = b.CreateBitCast(seen, term->getType());
  Value* sum = b.CreateBitCast(b.CreateFAdd(old, term), seen->getType());
  b.CreateCondBr(b.CreateICmpEQ(sum, seen), done, exchange);
  b.SetInsertPoint(exchange);
  Value* outcome = b.CreateAtomicCmpXchg(address, seen, sum, {}, AtomicOrdering::Monotonic,
                                         AtomicOrdering::Monotonic, scope);
  b.CreateCondBr(b.CreateExtractValue(outcome, 1), done, attempt);
  b.SetInsertPoint(done);
  return old;
}

/// float add(float* address, float term), as above.
Function* define_float_addition(Module& module, SyncScope::ID scope) {
  IRBuilder<> b(module.getContext());
  Type* type = b.getFloatTy();
  Function* add = Function::Create(FunctionType::get(type, {b.getPtrTy(), type}, false),
                                   GlobalValue::InternalLinkage, "add_float", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", add));
  Value *address = add->getArg(0), *term = add->getArg(1);
  Value* result = emit_variable(b, type, "old");
  const auto is_at_least = [&](Value* value, double magnitude) {
    return b.CreateFCmpUGE(b.CreateUnaryIntrinsic(Intrinsic::fabs, value),
                           ConstantFP::get(type, magnitude));
  };
  const auto add_in_hardware = [&] {
    Value* old =
        b.CreateAtomicRMW(AtomicRMWInst::FAdd, address, term, {}, AtomicOrdering::Monotonic, scope);
    b.CreateStore(old, result);
    return old;
  };
  const auto add_and_restore = [&] {
    Value* old = add_in_hardware();
    Value* flushed =
        b.CreateSelect(b.createIsFPClass(old, fcSubnormal), old, b.CreateFAdd(old, term));
    emit_if(b, b.createIsFPClass(flushed, fcSubnormal),
            [&] { add_by_exchange(b, address, flushed, scope); });
  };
  const auto add_small = [&] {
    emit_if(b, is_at_least(term, std::numeric_limits<float>::min()), add_and_restore,
            [&] { b.CreateStore(add_by_exchange(b, address, term, scope), result); });
  };
  emit_if(b, is_at_least(term, least_term_that_hides_denormals), add_in_hardware, add_small,
          Odds::likely);
  b.CreateRet(b.CreateLoad(type, result));
  return add;
}

/// With the letter of its type. Empty if LLVM makes a loop of compare-and-swap, which has a scope.
StringRef ptx_operation(const AtomicRMWInst& update) {
  switch (update.getOperation()) {
  case AtomicRMWInst::Xchg: return "exch.b";
  case AtomicRMWInst::Add: return "add.u";
  case AtomicRMWInst::FAdd: return "add.f";
  case AtomicRMWInst::And: return "and.b";
  case AtomicRMWInst::Or: return "or.b";
  case AtomicRMWInst::Xor: return "xor.b";
  case AtomicRMWInst::Max: return "max.s";
  case AtomicRMWInst::Min: return "min.s";
  case AtomicRMWInst::UMax: return "max.u";
  case AtomicRMWInst::UMin: return "min.u";
  default: return {};
  }
}

void give_system_scope(AtomicRMWInst& update) {
  Type* type = update.getType();
  const std::uint64_t bits = update.getDataLayout().getTypeSizeInBits(type);
  const StringRef operation = ptx_operation(update);
  if (update.getSyncScopeID() != SyncScope::System || operation.empty() || type->isVectorTy() ||
      (bits != 32 && bits != 64))
    return;
  const char* kind = type->isFloatTy() ? "f" : type->isDoubleTy() ? "d" : bits == 32 ? "r" : "l";
  Value* address = update.getPointerOperand();
  InlineAsm* atom = InlineAsm::get(FunctionType::get(type, {address->getType(), type}, false),
                                   formatv("atom.sys.{0}{1} $0, [$1], $2;", operation, bits).str(),
                                   formatv("={0},l,{0},~{{memory}", kind).str(), true);
  update.replaceAllUsesWith(
      IRBuilder<>(&update).CreateCall(atom, {address, update.getValOperand()}));
  update.eraseFromParent();
}

void keep_denormals(AtomicRMWInst& update) {
  Function* add = define_float_addition(*update.getModule(), update.getSyncScopeID());
  for (Instruction& instruction : make_early_inc_range(instructions(*add)))
    if (auto* inner = dyn_cast<AtomicRMWInst>(&instruction)) give_system_scope(*inner);
  update.replaceAllUsesWith(
      IRBuilder<>(&update).CreateCall(add, {update.getPointerOperand(), update.getValOperand()}));
  update.eraseFromParent();
}

} // namespace

void lower_atomics(Function& kernel) {
  for (Instruction* instruction : to_vector(make_pointer_range(instructions(kernel)))) {
    if (!instruction->isAtomic() || isa<FenceInst>(instruction)) continue;
    fence_ordered_atomic(*instruction);
    auto* update = dyn_cast<AtomicRMWInst>(instruction);
    if (!update) continue;
    add_the_negative(*update);
    if (!may_be_global(update->getPointerOperand())) continue;
    if (update->getOperation() == AtomicRMWInst::FAdd && update->getType()->isFloatTy())
      keep_denormals(*update);
    else
      give_system_scope(*update);
  }
}

} // namespace cliffless::nvptx
