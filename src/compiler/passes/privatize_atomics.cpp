// Privatises atomic updates: each CPU thread accumulates them in a table, and merges that once.
//
//   bins[k].fetch_add(1)     =>     own[k] += 1;  ... and after the thread's tiles:
//                                   for each k: if (own[k] != 0) bins[k].fetch_add(own[k])
//
// So a count, a maximum or a histogram costs what a reduction does, where the cores would otherwise
// contend for one cache line. All accesses to the allocation must be updates of one commutative
// kind whose results are unused, and the kernel may not synchronise with any other thread. Then
// none can tell when an update lands. Floating-point sums are left alone, as they would round
// differently. A thread's table covers the start of the array only, and updates beyond it stay
// atomic.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t largest_table = 16 << 10;
/// A table is cleared and read some dozens of times by each thread.
constexpr std::uint64_t items_per_table_byte = 16;
constexpr Align table_alignment = Align::Constant<64>();

using Updates = SmallVector<AtomicRMWInst*>;

Constant* identity_of(const AtomicRMWInst& update) {
  Type* type = update.getType();
  if (type->isFPOrFPVectorTy()) return ConstantFP::getQNaN(type);
  return cast<Constant>(getRecurrenceIdentity(*reduction_kind(update), type, {}));
}

/// How a total is merged. That of subtractions is negative already.
AtomicRMWInst::BinOp merge_operation(const AtomicRMWInst& update) {
  return update.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : update.getOperation();
}

/// On a CPU every scope that is wider than a work-group has become that of the system.
bool may_synchronize(Function& item) {
  const LoopInfo loops{DominatorTree(item)};
  return any_of(instructions(item), [&](Instruction& instruction) {
    if (instruction.isVolatile()) return true;
    if (getAtomicSyncScopeID(&instruction) != SyncScope::System || !instruction.isAtomic())
      return false;
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    return !update || update->getOrdering() != AtomicOrdering::Monotonic ||
           (!update->use_empty() && loops.getLoopFor(update->getParent()));
  });
}

/// Whether anything but updates like `model` may access the allocations of this group.
bool has_other_accesses(Kernel& kernel, std::uint16_t group, const AtomicRMWInst& model) {
  const auto may_reach = [&](const Use& operand) {
    if (!operand->getType()->isPointerTy()) return false;
    return any_of(underlying_objects(operand), [&](const Value* object) {
      if (const PointerFact* fact = kernel.pointer_fact(*object))
        return fact->group.value_or(group) == group;
      const auto* parameter = dyn_cast<Argument>(object);
      return parameter ? field_offset(*parameter).has_value() : !isa<AllocaInst, Constant>(object);
    });
  };
  return any_of(instructions(*kernel.item), [&](Instruction& instruction) {
    const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    const bool is_alike = update && update->use_empty() && update->getType() == model.getType() &&
                          merge_operation(*update) == merge_operation(model);
    return !is_alike && instruction.mayReadOrWriteMemory() &&
           any_of(instruction.operands(), may_reach);
  });
}

/// By the captured pointer that they start from.
MapVector<Argument*, Updates> privatizable_updates(Kernel& kernel) {
  MapVector<Argument*, Updates> found;
  for (Instruction& instruction : instructions(*kernel.item)) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (!update || !reduction_kind(*update)) continue;
    Value* root = LinearForm::of(update->getPointerOperand(), update->getDataLayout()).root;
    const PointerFact* fact = kernel.pointer_fact(*root);
    if (fact && fact->group &&
        cast<Argument>(root)->getParamAlign().valueOrOne() >= update->getAlign() &&
        !has_other_accesses(kernel, *fact->group, *update))
      found[cast<Argument>(root)].push_back(update);
  }
  return found;
}

Value* emit_offset(AtomicRMWInst& update) {
  IRBuilder<> builder(&update);
  LinearForm offset = LinearForm::of(update.getPointerOperand(), update.getDataLayout());
  offset.root = nullptr;
  return offset.terms.empty() ? builder.getInt64(offset.constant) : offset.emit(builder);
}

/// The end of what the update may reach, if that is known and fits a table.
std::optional<std::uint64_t> reach_of(const AtomicRMWInst& update, const Value& offset) {
  const APInt most = computeKnownBits(&offset, update.getDataLayout()).getMaxValue();
  if (most.uge(largest_table)) return std::nullopt;
  return most.getZExtValue() + update.getAlign().value();
}

void redirect(AtomicRMWInst& update, Value* offset, std::uint64_t table, std::uint64_t size) {
  auto* own = cast<AtomicRMWInst>(update.clone());
  IRBuilder<> builder(&update);
  if (reach_of(update, *offset).value_or(UINT64_MAX) > size) {
    Instruction *inside = nullptr, *beyond = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpULT(offset, builder.getInt64(size)), &update,
                                  &inside, &beyond);
    builder.SetInsertPoint(beyond);
    builder.Insert(update.clone());
    builder.SetInsertPoint(inside);
  }
  Value* start = builder.CreatePtrAdd(argument(*update.getFunction(), Parameter::group_scratch),
                                      builder.getInt64(table));
  own->setOperand(AtomicRMWInst::getPointerOperandIndex(), builder.CreatePtrAdd(start, offset));
  own->setSyncScopeID(SyncScope::SingleThread);
  own->setAAMetadata(AAMDNodes());
  builder.Insert(own);
  update.eraseFromParent();
}

/// Appends to Kernel::before_tiles or Kernel::after_tiles a loop over a table's entries.
void for_each_entry(Kernel& kernel, Function*& function, std::uint64_t table, std::uint64_t size,
                    Type* entry, function_ref<void(IRBuilderBase&, Value*, Value*)> emit) {
  if (!function) {
    function = Function::Create(kernel.item->getFunctionType(), GlobalValue::ExternalLinkage,
                                "cliffless.tables", kernel.module);
    BasicBlock::Create(function->getContext(), "entry", function);
  } else {
    function->back().getTerminator()->eraseFromParent();
  }
  IRBuilder<> builder(&function->back());
  Value* start =
      builder.CreatePtrAdd(argument(*function, Parameter::group_scratch), builder.getInt64(table));
  emit_for(builder, builder.getInt64(0), builder.getInt64(size),
           builder.getInt64(entry->getPrimitiveSizeInBits() / 8),
           [&](Value* offset) { emit(builder, builder.CreatePtrAdd(start, offset), offset); });
  builder.CreateRetVoid();
}

void privatize(Kernel& kernel, Argument& array, const Updates& updates, std::uint64_t affordable) {
  const SmallVector<Value*> offsets(map_range(updates, [](auto* at) { return emit_offset(*at); }));
  std::uint64_t size = 0;
  for (auto [update, offset] : zip(updates, offsets))
    size = std::max(size, reach_of(*update, *offset).value_or(affordable));
  if (size > affordable) return;
  size = alignTo(size, updates.front()->getAlign());

  const std::uint64_t table =
      alignTo(module_flag(kernel.module, "cliffless.scratch_size", 0), table_alignment);
  kernel.module.setModuleFlag(Module::Override, "cliffless.scratch_size", table + size);
  Constant* identity = identity_of(*updates.front());
  Type* type = identity->getType();
  for_each_entry(kernel, kernel.before_tiles, table, size, type,
                 [&](IRBuilderBase& b, Value* entry, Value*) { b.CreateStore(identity, entry); });
  for_each_entry(
      kernel, kernel.after_tiles, table, size, type,
      [&](IRBuilderBase& b, Value* entry, Value* offset) {
        Value* total = b.CreateLoad(type, entry);
        Value* is_set =
            type->isIntegerTy() ? b.CreateICmpNE(total, identity) : b.CreateFCmpORD(total, total);
        emit_if(b, is_set, [&] {
          b.CreateAtomicRMW(merge_operation(*updates.front()),
                            b.CreatePtrAdd(kernel.after_tiles->getArg(array.getArgNo()), offset),
                            total, {}, AtomicOrdering::Monotonic);
        });
      });
  for (auto [update, offset] : zip(updates, offsets)) {
    kernel.remark(Pass::atomics, true, update,
                  "each thread collects these atomic updates, and delivers them together");
    redirect(*update, offset, table, size);
  }
}

} // namespace

void privatize_atomics(Kernel& kernel) {
  if (kernel.signature.reach.is_unbounded || may_synchronize(*kernel.item)) return;
  // A work-item with a loop makes many updates.
  std::uint64_t items = std::clamp(kernel.plan.item_cost / 256, 1U, 64U);
  std::uint64_t exact = 1;
  for (const IntegerFact& extent : kernel.facts.global)
    exact = SaturatingMultiply(exact, extent.value.value_or(1));
  items = SaturatingMultiply(items, std::max(exact, kernel.volume));
  const std::uint64_t affordable =
      std::clamp(bit_floor(items / items_per_table_byte), table_alignment.value(), largest_table);
  for (const auto& [array, updates] : privatizable_updates(kernel))
    privatize(kernel, *array, updates, affordable);
  erase_dead_code(*kernel.item);
  normalize_control_flow(*kernel.item);
}

} // namespace cliffless
