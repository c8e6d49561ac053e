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

void scalarize_array_reductions(Kernel& kernel) {
  Argument* state = argument(*kernel.item, Parameter::state);
  SmallVector<std::pair<Instruction*, LinearForm>> indexed;
  SmallPtrSet<Type*, 2> types;
  for (Instruction* access : loads_and_stores(*kernel.item)) {
    const LinearForm address = LinearForm::of(*address_of(*access), access->getDataLayout());
    if (address.root != state) continue;
    types.insert(getLoadStoreType(access));
    const std::uint64_t size = access_size(*access);
    if (!isPowerOf2_64(size) || getLoadStoreAlignment(access).value() < size ||
        kernel.plan.state_size > most_elements * size)
      return;
    if (!address.terms.empty()) indexed.emplace_back(access, address);
  }
  if (types.size() != 1) return;

  Type* type = *types.begin();
  // From the last, so that a store still finds the load that it updates.
  for (auto& [access, address] : reverse(indexed)) {
    auto* store = dyn_cast<StoreInst>(access);
    Use* updated = store ? updated_operand(*store) : nullptr;
    IRBuilder<> builder(access);
    address.root = nullptr;
    Value* offset = builder.CreateTrunc(address.emit(builder), builder.getInt32Ty());
    const std::uint64_t size = access_size(*access);
    Value* loaded = nullptr;
    for (std::uint64_t at = 0; at + size <= kernel.plan.state_size; at += size) {
      Value* element = builder.CreatePtrAdd(state, builder.getInt64(at));
      Value* is_chosen = builder.CreateICmpEQ(offset, builder.getInt32(at));
      Value* old = builder.CreateAlignedLoad(type, element, Align(size));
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
  erase_dead_code(*kernel.item);
}

} // namespace cliffless
