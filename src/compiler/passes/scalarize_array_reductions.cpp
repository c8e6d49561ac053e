// Keeps a reduction over a short array in registers, whichever element each work-item updates.
//
//   bins[k] += v     =>     bins[0] = k == 0 ? bins[0] + v : bins[0];  bins[1] = k == 1 ? ...
//
// All accesses are aligned and of one type, so an index within the array selects exactly one
// element, and the others get their old values back. Other arrays, and long ones, stay in memory.
#include "compiler/analysis/linear_form.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t most_elements = 16;

/// The operand by which the stored value depends on what the store replaces, if that is simple.
Use* updated_operand(StoreInst& store) {
  auto* update = dyn_cast<Instruction>(store.getValueOperand());
  if (!update || !isSafeToSpeculativelyExecute(update)) return nullptr;
  for (Use& operand : update->operands()) {
    auto* load = dyn_cast<LoadInst>(operand);
    if (load && load->getPointerOperand() == store.getPointerOperand() &&
        load->getParent() == store.getParent() &&
        none_of(make_range(load->getIterator(), store.getIterator()),
                [](Instruction& other) { return other.mayWriteToMemory(); }))
      return &operand;
  }
  return nullptr;
}

Value* stored_value(IRBuilderBase& builder, StoreInst& store, Use* updated, Value* old) {
  if (!updated) return store.getValueOperand();
  Instruction* update = cast<Instruction>(updated->getUser())->clone();
  update->setOperand(updated->getOperandNo(), old);
  return builder.Insert(update);
}

} // namespace

bool can_select_among_elements(ArrayRef<Instruction*> accesses, std::uint64_t bytes) {
  return all_of(accesses, [&](const Instruction* access) {
    const std::uint64_t size = access_size(*access);
    return getLoadStoreType(access) == getLoadStoreType(accesses.front()) && isPowerOf2_64(size) &&
           getLoadStoreAlignment(access).value() >= size && bytes <= most_elements * size;
  });
}

void select_among_elements(Value& array, ArrayRef<Instruction*> accesses, std::uint64_t bytes) {
  // From the last, so that a store still finds the load that it updates.
  for (Instruction* access : reverse(accesses)) {
    LinearForm address = LinearForm::of(*address_of(*access), access->getDataLayout());
    if (address.root != &array || address.terms.empty()) continue;
    auto* store = dyn_cast<StoreInst>(access);
    Use* updated = store ? updated_operand(*store) : nullptr;
    IRBuilder<> builder(access);
    address.root = nullptr;
    Value* offset = builder.CreateTrunc(address.emit(builder), builder.getInt32Ty());
    const std::uint64_t size = access_size(*access);
    Value* loaded = nullptr;
    for (std::uint64_t at = 0; at + size <= bytes; at += size) {
      Value* element = builder.CreatePtrAdd(&array, builder.getInt64(at));
      Value* is_chosen = builder.CreateICmpEQ(offset, builder.getInt32(at));
      Value* old = builder.CreateAlignedLoad(getLoadStoreType(access), element, Align(size));
      if (store)
        builder.CreateAlignedStore(
            builder.CreateSelect(is_chosen, stored_value(builder, *store, updated, old), old),
            element, Align(size));
      else
        loaded = loaded ? builder.CreateSelect(is_chosen, old, loaded) : old;
    }
    if (loaded) access->replaceAllUsesWith(loaded);
    access->eraseFromParent();
  }
}

void scalarize_array_reductions(Kernel& kernel) {
  Argument* state = argument(*kernel.item, Parameter::state);
  SmallVector<Instruction*> accesses = loads_and_stores(*kernel.item);
  erase_if(accesses, [&](Instruction* access) {
    return LinearForm::of(*address_of(*access), access->getDataLayout()).root != state;
  });
  if (accesses.empty() || !can_select_among_elements(accesses, kernel.plan.state_size)) return;
  select_among_elements(*state, accesses, kernel.plan.state_size);
  erase_dead_code(*kernel.item);
}

} // namespace cliffless
