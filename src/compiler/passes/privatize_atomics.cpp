// Privatises atomic updates: each CPU thread, or each block of a GPU, accumulates them in a table,
// and merges that once.
//
//   bins[k].fetch_add(1)     =>     own[k] += 1;  ... and after the thread's or the block's tiles:
//                                   for each k: if (own[k] != 0) bins[k].fetch_add(own[k])
//
// So a histogram costs what a reduction does, where all threads would otherwise contend for a few
// cache lines. The updates must be deferrable, as deferrable_updates.cpp proves. A table covers the
// start of the array only, and updates beyond it stay as they are. A GPU has a table only if the
// index or the allocation shows that the array is short, as tables cost it more.
//
// Where the threads of a sub-group probably update one address, the update is also marked, so that
// a GPU may merge theirs on the spot.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/passes/deferrable_updates.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// For the start of an array of unknown length, on a CPU.
constexpr std::uint64_t partial_table = 16 << 10;
/// A table is cleared and read some dozens of times by each thread.
constexpr std::uint64_t updates_per_table_byte = 16;
constexpr Align table_alignment = Align::Constant<64>();
/// Fewer neighbours with one address gain too little from finding each other.
constexpr unsigned fewest_lanes_to_merge = 16;

struct Table {
  std::uint64_t start, size; ///< In the group's scratch memory.

  Value* entry(IRBuilderBase& builder, Value* offset) const {
    Value* scratch = argument(*builder.GetInsertBlock()->getParent(), Parameter::group_scratch);
    return builder.CreatePtrAdd(builder.CreatePtrAdd(scratch, builder.getInt64(start)), offset);
  }
};

struct Offset {
  Value* value;
  std::uint64_t end; ///< The update lies within so many bytes from the pointer.
};

Offset emit_offset(const Kernel& kernel, const Argument& array, AtomicRMWInst& update) {
  IRBuilder<> builder(&update);
  const LinearForm form = offset_of(update);
  Value* offset = form.terms.empty() ? builder.getInt64(form.constant) : form.emit(builder);
  if (const auto span = kernel.span_bytes.find(*field_offset(array));
      span != kernel.span_bytes.end())
    return {offset, span->second};
  const APInt most = computeKnownBits(offset, update.getDataLayout()).getMaxValue();
  return {offset, SaturatingAdd(most.getZExtValue(), update.getAlign().value())};
}

void redirect(Kernel& kernel, AtomicRMWInst& update, const Offset& offset, const Table& table) {
  mark_privatized(update);
  auto* own = cast<AtomicRMWInst>(update.clone());
  IRBuilder<> builder(&update);
  if (offset.end > table.size) {
    Instruction *inside = nullptr, *beyond = nullptr;
    SplitBlockAndInsertIfThenElse(builder.CreateICmpULT(offset.value, builder.getInt64(table.size)),
                                  &update, &inside, &beyond);
    builder.SetInsertPoint(beyond);
    builder.Insert(update.clone());
    builder.SetInsertPoint(inside);
  }
  own->setOperand(AtomicRMWInst::getPointerOperandIndex(), table.entry(builder, offset.value));
  own->setSyncScopeID(kernel.target.is_simd()
                          ? SyncScope::SingleThread
                          : builder.getContext().getOrInsertSyncScopeID("block"));
  own->setAAMetadata(AAMDNodes());
  builder.Insert(own);
  update.eraseFromParent();
}

/// Zero if the array gets none.
std::uint64_t table_size(const Kernel& kernel, const Argument& array, ArrayRef<Offset> offsets,
                         std::uint64_t room) {
  const std::uint64_t affordable =
      std::min(room, std::max(bit_floor(estimate_updates(kernel) / updates_per_table_byte),
                              table_alignment.value()));
  std::uint64_t end = 0;
  for (const Offset& offset : offsets) end = std::max(end, offset.end);
  const unsigned bits = kernel.pointer_fact(array)->size_bits;
  const std::uint64_t size = bits < 64 ? std::min(end, std::uint64_t{1} << bits) : end;
  if (size <= affordable) return size;
  return kernel.target.is_simd() && end > partial_table ? std::min(affordable, partial_table) : 0;
}

void privatize(Kernel& kernel, const DeferrableUpdates& gathered, std::uint64_t end_of_tables) {
  const auto& [array, updates] = gathered;
  const SmallVector<Offset> offsets(
      map_range(updates, [&](auto* update) { return emit_offset(kernel, *array, *update); }));
  const std::uint64_t start =
      alignTo(module_flag(kernel.module, "cliffless.scratch_size", 0), table_alignment);
  const std::uint64_t room = end_of_tables - std::min(start, end_of_tables);
  const Table table{start,
                    alignTo(table_size(kernel, *array, offsets, room), updates[0]->getAlign())};
  if (table.size == 0) return;
  kernel.module.setModuleFlag(Module::Override, "cliffless.scratch_size", start + table.size);

  Constant* identity = identity_of(*updates.front());
  Type* type = identity->getType();
  const auto for_each_entry = [&](Function*& stage,
                                  function_ref<void(IRBuilderBase&, Value*)> emit) {
    IRBuilder<> b(extend_stage(kernel, stage));
    emit_shared_loop(b, b.getInt64(table.size), type->getPrimitiveSizeInBits() / 8,
                     [&](Value* offset) { emit(b, offset); });
    b.CreateRetVoid();
  };
  for_each_entry(kernel.before_tiles, [&](IRBuilderBase& b, Value* offset) {
    b.CreateStore(identity, table.entry(b, offset));
  });
  for_each_entry(kernel.after_tiles, [&](IRBuilderBase& b, Value* offset) {
    deliver(b, gathered, b.CreatePtrAdd(kernel.after_tiles->getArg(array->getArgNo()), offset),
            b.CreateLoad(type, table.entry(b, offset)));
  });
  for (auto [update, offset] : zip(updates, offsets)) {
    kernel.remark(Pass::atomics, true, update,
                  Twine(kernel.target.is_simd() ? "each thread" : "each block") +
                      " collects these atomic updates, and delivers them together");
    redirect(kernel, *update, offset, table);
  }
}

/// One address of private memory is another place in each thread.
bool may_be_private(const Value* address, Function& item) {
  const bool has_private_memory = any_of(item.front(), IsaPred<AllocaInst>);
  return any_of(underlying_objects(address), [&](const Value* object) {
    return isa<AllocaInst>(object) || (has_private_memory && !is_known_object(object));
  });
}

void mark_shared_addresses(Kernel& kernel) {
  std::optional<LaneShapes> shapes;
  for (Instruction& instruction : instructions(*kernel.item)) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    if (!update || !is_unordered(*update) || is_left_to_one_work_item(*update)) continue;
    if (may_be_private(update->getPointerOperand(), *kernel.item)) continue;
    // Local memory updates integers in hardware, and quickly.
    const Value* object = getUnderlyingObjectAggressive(update->getPointerOperand());
    if (update->getType()->isIntegerTy() && isa<Argument>(object) && !kernel.field(*object))
      continue;
    if (!shapes) shapes.emplace(*kernel.item, default_sub_group_size);
    const auto [stride, length] = likely_pieces(*shapes, update->getPointerOperand());
    if (stride != 0 || length < fewest_lanes_to_merge) continue;
    mark_shared_address(*update);
    kernel.remark(Pass::atomics, true, update,
                  "a sub-group merges its atomic updates of one address");
  }
}

} // namespace

void privatize_atomics(Kernel& kernel) {
  const SmallVector<DeferrableUpdates> candidates = deferrable_updates(kernel);
  const bool is_simd = kernel.target.is_simd();
  // A CPU's scratch memory is on a stack, where what the kernel has already does not matter.
  const std::uint64_t end_of_tables =
      kernel.target.most_table_bytes +
      (is_simd ? module_flag(kernel.module, "cliffless.scratch_size", 0) : 0);
  for (const DeferrableUpdates& gathered : candidates)
    if (is_simd || is_worth_a_reduction(kernel, gathered))
      privatize(kernel, gathered, end_of_tables);
  if (!candidates.empty()) {
    erase_dead_code(*kernel.item);
    normalize_control_flow(*kernel.item);
  }
  if (kernel.target.merges_updates_in_sub_groups) mark_shared_addresses(kernel);
}

} // namespace cliffless
