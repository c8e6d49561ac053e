// Gives each lane its own private arrays and reduction state, inside objects that all lanes share.
//
//   float t[8];  t[k]     =>     float t[8][lanes];  t[k][lane]
//
// So lanes that use the same index make one vector access. That needs accesses that never overlap
// in part: all of one size, or all at constant offsets. Otherwise whole copies follow each other.
#include "compiler/analysis/accesses.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>

#include <map>

using namespace llvm;

namespace cliffless {
namespace {

struct PrivateAccess {
  Instruction* instruction;
  LinearForm address;
};

/// Nothing if the address goes anywhere but into loads and stores.
std::optional<SmallVector<PrivateAccess>> accesses_of(Value& object) {
  SmallVector<PrivateAccess> accesses;
  for (SmallVector<Value*> pending{&object}; !pending.empty();)
    for (Use& use : pending.pop_back_val()->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst>(user))
        pending.push_back(user);
      else if (!isa<LoadInst, StoreInst>(user) || address_of(*user) != &use)
        return std::nullopt;
      else
        accesses.push_back({user, LinearForm::of(use, user->getDataLayout())});
    }
  return accesses;
}

/// The fields, if all accesses are at constant offsets and any two are the same or apart.
std::optional<std::vector<StateField>> fields_of(ArrayRef<PrivateAccess> accesses) {
  std::map<std::uint64_t, Instruction*> by_offset;
  for (const PrivateAccess& access : accesses) {
    const Instruction* first =
        by_offset.try_emplace(access.address.constant, access.instruction).first->second;
    if (!access.address.terms.empty() || access_size(*first) != access_size(*access.instruction))
      return std::nullopt;
  }
  std::vector<StateField> fields;
  std::uint64_t end = 0;
  for (const auto& [offset, access] : by_offset) {
    if (offset < end || !VectorType::isValidElementType(getLoadStoreType(access)))
      return std::nullopt;
    end = offset + access_size(*access);
    fields.push_back({offset, getLoadStoreType(access)});
  }
  return fields;
}

bool has_one_element_size(ArrayRef<PrivateAccess> accesses) {
  return all_of(accesses, [&](const PrivateAccess& access) {
    const std::uint64_t size = access_size(*access.instruction);
    return size == access_size(*accesses.front().instruction) && isPowerOf2_64(size) &&
           getLoadStoreAlignment(access.instruction).value() >= size;
  });
}

void interleave_lanes(MutableArrayRef<PrivateAccess> accesses, unsigned lanes, Value* lane) {
  for (auto& [access, address] : accesses) {
    const std::uint64_t size = access_size(*access);
    for (Term& term : address.terms) term.factor *= lanes;
    address.constant *= lanes;
    address.terms.push_back({lane, Extension::zero, size});
    IRBuilder<> builder(access);
    address_of(*access)->set(address.emit(builder));
    setLoadStoreAlignment(access, commonAlignment(getLoadStoreAlignment(access), size));
    mark_interleaved(*access);
  }
}

void concatenate_copies(Value& object, std::uint64_t size, Value* lane,
                        BasicBlock::iterator where) {
  IRBuilder<> builder(&*where);
  Value* offset =
      builder.CreateMul(builder.CreateZExt(lane, builder.getInt64Ty()), builder.getInt64(size));
  Value* own = builder.CreatePtrAdd(&object, offset);
  object.replaceUsesWithIf(own, [&](Use& use) { return use.getUser() != own; });
}

} // namespace

void place_private_memory(Kernel& kernel) {
  Function& item = *kernel.item;
  SmallVector<AllocaInst*> arrays;
  for (Instruction& instruction : make_early_inc_range(instructions(item))) {
    if (instruction.isLifetimeStartOrEnd())
      instruction.eraseFromParent();
    else if (auto* array = dyn_cast<AllocaInst>(&instruction))
      arrays.push_back(array);
  }

  Value* lane = argument(item, Parameter::lane);
  for (AllocaInst* array : arrays)
    array->moveBefore(item.getEntryBlock(), item.getEntryBlock().begin());
  const auto start = [&] { return item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca(); };
  for (AllocaInst* array : arrays) {
    const std::uint64_t size =
        alignTo(*array->getAllocationSize(item.getDataLayout()), array->getAlign());
    kernel.plan.stack_bytes += size * kernel.lanes;
    if (kernel.lanes == 1) continue;
    std::optional<SmallVector<PrivateAccess>> accesses = accesses_of(*array);
    if (accesses && (has_one_element_size(*accesses) || fields_of(*accesses)))
      interleave_lanes(*accesses, kernel.lanes, lane);
    else
      concatenate_copies(*array, size, lane, start());
    array->setAllocatedType(
        ArrayType::get(Type::getInt8Ty(item.getContext()), size * kernel.lanes));
    array->setOperand(0, ConstantInt::get(array->getArraySize()->getType(), 1));
    array->setAlignment(std::max(array->getAlign(), Align(64)));
  }

  Argument* state = argument(item, Parameter::state);
  kernel.plan.stack_bytes += std::uint64_t{kernel.plan.state_size} * (kernel.lanes + 2);
  if (kernel.lanes > 1 && !state->use_empty()) {
    std::optional<SmallVector<PrivateAccess>> accesses = accesses_of(*state);
    if (const auto fields = accesses ? fields_of(*accesses) : std::nullopt) {
      kernel.state_fields = *fields;
      interleave_lanes(*accesses, kernel.lanes, lane);
    } else {
      concatenate_copies(*state, kernel.plan.state_size, lane, start());
    }
  }
  erase_dead_code(item);
}

} // namespace cliffless
