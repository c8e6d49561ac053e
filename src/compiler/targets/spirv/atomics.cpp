// Leaves only the atomic operations that SPIR-V and the device have: on integers of 32 and 64 bits
// in global or local memory, and sums of floats if the device offers them.
//
//   atomicrmw fmax p, v     =>     a loop of compare-and-swap
//   atomicrmw add i8 p, v   =>     the same, on the aligned word that holds the byte
#include "compiler/targets/features.hpp"
#include "compiler/targets/spirv/lowering.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

using namespace llvm;

namespace cliffless::spirv {
namespace {

/// The integer of 32 or 64 bits that holds what an atomic operation works on.
class Container {
public:
  Container(IRBuilderBase& builder, Value* address, Type* type)
      : b_(builder), type_(type),
        bits_(b_.getIntNTy(b_.GetInsertBlock()->getDataLayout().getTypeSizeInBits(type))),
        word_(bits_->getBitWidth() < 32 ? b_.getInt32Ty() : bits_), address_(address),
        shift_(Constant::getNullValue(word_)) {
    if (word_ == bits_) return;
    Value* offset = b_.CreateAnd(b_.CreatePtrToInt(address, b_.getInt64Ty()), 3);
    address_ = b_.CreatePtrAdd(address, b_.CreateNeg(offset));
    shift_ = b_.CreateShl(b_.CreateTrunc(offset, word_), 3);
  }

  Value* load(AtomicOrdering ordering, SyncScope::ID scope) const {
    LoadInst* load = b_.CreateLoad(word_, address_);
    load->setAtomic(ordering, scope);
    return load;
  }

  Value* value_in(Value* word) const {
    return b_.CreateBitOrPointerCast(b_.CreateTrunc(b_.CreateLShr(word, shift_), bits_), type_);
  }

  /// Replaces the value by a function of it, and returns the old one. The builder must stand before
  /// an instruction, and still does afterwards.
  Value* update(AtomicOrdering ordering, SyncScope::ID scope,
                function_ref<Value*(Value*)> next) const {
    Value* first = load(AtomicOrdering::Monotonic, scope);
    BasicBlock* before = b_.GetInsertBlock();
    BasicBlock* after = before->splitBasicBlock(b_.GetInsertPoint(), "exchanged");
    BasicBlock* attempt =
        BasicBlock::Create(b_.getContext(), "attempt", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, attempt);

    b_.SetInsertPoint(attempt);
    PHINode* seen = b_.CreatePHI(word_, 2);
    Value* old = value_in(seen);
    const auto placed = [&](Value* bits) {
      return b_.CreateShl(b_.CreateZExt(bits, word_), shift_);
    };
    Value* others = b_.CreateAnd(seen, b_.CreateNot(placed(Constant::getAllOnesValue(bits_))));
    Value* wanted = b_.CreateOr(others, placed(b_.CreateBitOrPointerCast(next(old), bits_)));
    Value* found =
        b_.CreateExtractValue(b_.CreateAtomicCmpXchg(address_, seen, wanted, {}, ordering,
                                                     AtomicOrdering::Monotonic, scope),
                              0);
    seen->addIncoming(first, before);
    seen->addIncoming(found, attempt);
    b_.CreateCondBr(b_.CreateICmpEQ(found, seen), after, attempt);
    b_.SetInsertPoint(after->begin());
    return old;
  }

private:
  IRBuilderBase& b_;
  Type* type_;
  IntegerType *bits_, *word_;
  Value *address_, *shift_;
};

bool is_word(const Type* type) { return type->isIntegerTy(32) || type->isIntegerTy(64); }

bool is_native(const AtomicRMWInst& update, const TargetDescription& target) {
  if (update.getOperation() == AtomicRMWInst::FAdd)
    return has_feature(target, "+atomic-add-f" + utostr(update.getType()->getScalarSizeInBits()));
  return is_word(update.getType()) && update.getOperation() <= AtomicRMWInst::UMin &&
         update.getOperation() != AtomicRMWInst::Nand;
}

/// SPIR-V gives only the old value, and does not fail spuriously.
Value* compare_and_swap(IRBuilderBase& b, AtomicCmpXchgInst& exchange) {
  Value* expected = exchange.getCompareOperand();
  Value* old =
      is_word(expected->getType())
          ? b.CreateExtractValue(b.Insert(exchange.clone()), 0)
          : Container(b, exchange.getPointerOperand(), expected->getType())
                .update(exchange.getMergedOrdering(), exchange.getSyncScopeID(), [&](Value* seen) {
                  return b.CreateSelect(b.CreateICmpEQ(seen, expected), exchange.getNewValOperand(),
                                        seen);
                });
  return b.CreateInsertValue(b.CreateInsertValue(PoisonValue::get(exchange.getType()), old, 0),
                             b.CreateICmpEQ(old, expected), 1);
}

/// Null if the operation stays.
Value* lowered(Instruction& access, const TargetDescription& target) {
  IRBuilder<> b(&access);
  Value* address = *address_of(access);
  const SyncScope::ID scope = *getAtomicSyncScopeID(&access);
  if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access)) return compare_and_swap(b, *exchange);
  if (auto* update = dyn_cast<AtomicRMWInst>(&access)) {
    if (is_native(*update, target)) return nullptr;
    return Container(b, address, update->getType())
        .update(update->getOrdering(), scope, [&](Value* old) {
          return buildAtomicRMWValue(update->getOperation(), b, old, update->getValOperand());
        });
  }
  if (is_word(getLoadStoreType(&access))) return nullptr;
  const Container container(b, address, getLoadStoreType(&access));
  if (auto* load = dyn_cast<LoadInst>(&access))
    return container.value_in(container.load(load->getOrdering(), scope));
  auto& store = cast<StoreInst>(access);
  return container.update(store.getOrdering(), scope,
                          [&](Value*) { return store.getValueOperand(); });
}

void make_plain(Instruction& access) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&access))
    lowerAtomicRMWInst(update);
  else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&access))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto* load = dyn_cast<LoadInst>(&access))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(access).setAtomic(AtomicOrdering::NotAtomic);
}

} // namespace

void lower_atomics(Function& kernel, const TargetDescription& target) {
  for (Instruction* access : to_vector(make_pointer_range(instructions(kernel)))) {
    if (!access->isAtomic() || isa<FenceInst>(access)) continue;
    if (address_of(*access)->get()->getType()->getPointerAddressSpace() == private_space) {
      make_plain(*access);
    } else if (Value* result = lowered(*access, target)) {
      if (!isa<StoreInst>(access)) access->replaceAllUsesWith(result);
      access->eraseFromParent();
    }
  }
}

} // namespace cliffless::spirv
