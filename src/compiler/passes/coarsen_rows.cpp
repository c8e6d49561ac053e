// Thread coarsening: one GPU thread runs the same column of several rows.
//
//   item(x, y) {                           item(x, y) {   for the rows 2y and 2y + 1
//     b[y] = a[y - 1] + a[y + 1]     =>      load a[2y - 1] to a[2y + 2], once each
//                                            b[2y] = ...;  b[2y + 1] = ...
//
// The work-items of a range kernel may run in any order, so also one after the other. Invariant
// loads, whose memory nothing in the launch writes, then move up past the stores of their block, so
// the thread waits for memory once and not for each row. It applies to stencils, and to kernels
// that load too little and could not be widened, if they have no branches and the launch has
// threads to spare.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/control.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t least_volume = 1 << 22;
/// The words that a thread can hold, and still leave room for enough other threads.
constexpr std::uint64_t most_loaded_words = 144;

unsigned rows_per_thread(const Kernel& kernel) {
  Function& item = *kernel.item;
  if (kernel.plan.tile_is_group || kernel.block || kernel.volume < least_volume ||
      item.size() > 1 || kernel.extents[1].value.value_or(64) < 64 ||
      isa<AllocaInst>(item.front().front()))
    return 1;
  const LaneShapes shapes(item, 16);
  SmallPtrSet<const Value*, 8> arrays;
  std::uint64_t loads = 0, stores = 0, words = 0;
  for (Instruction* access : loads_and_stores(item)) {
    Value* address = *address_of(*access);
    if (is_private(address)) continue;
    if (isa<StoreInst>(access))
      ++stores;
    else if (!is_invariant_load(*access))
      return 1;
    else if (likely_stride(shapes, address) == access_size(*access)) {
      arrays.insert(getUnderlyingObject(address));
      words += divideCeil(access_size(*access) * kernel.lanes, 4);
      ++loads;
    }
  }
  const bool is_stencil = loads > 0 && loads >= 3 * std::max<std::uint64_t>(arrays.size(), stores);
  const bool loads_little = kernel.lanes == 1 && words > 0 && words <= 2;
  return is_stencil || loads_little
             ? std::clamp<std::uint64_t>(bit_floor(most_loaded_words / words), 1, 8)
             : 1;
}

/// Moves a value and what it is computed from before `point`, unless that involves changing memory.
bool hoist(Value* value, Instruction& point) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != point.getParent() ||
      instruction->comesBefore(&point))
    return true;
  if (instruction == &point ||
      (instruction->mayReadOrWriteMemory() && !is_invariant_load(*instruction)) ||
      !all_of(instruction->operands(), [&](Value* operand) { return hoist(operand, point); }))
    return false;
  instruction->moveBefore(point.getIterator());
  return true;
}

void hoist_loads(BasicBlock& block) {
  const auto first_use = find_if(block, [](Instruction& instruction) {
    return !isa<PHINode>(instruction) &&
           (isa<StoreInst>(instruction) ||
            (instruction.getType()->isFloatingPointTy() && !isa<LoadInst>(instruction)));
  });
  if (first_use == block.end()) return;
  for (Instruction* instruction : SmallVector<Instruction*>(make_pointer_range(block)))
    if (is_invariant_load(*instruction)) hoist(instruction, *first_use);
}

} // namespace

void coarsen_rows(Kernel& kernel) {
  const unsigned rows = rows_per_thread(kernel);
  if (rows == 1) return;
  Function& one = *kernel.item;
  // A copy has the parameters' facts and a scope for the source lines.
  ValueToValueMapTy map;
  Function* coarse = CloneFunction(&one, map);
  coarse->takeName(&one);
  for (Instruction& instruction : make_early_inc_range(reverse(coarse->front())))
    instruction.eraseFromParent();
  one.setLinkage(GlobalValue::InternalLinkage);

  IRBuilder<> builder(&coarse->front());
  if (DISubprogram* scope = coarse->getSubprogram())
    builder.SetCurrentDebugLocation(DILocation::get(one.getContext(), 0, 0, scope));
  SmallVector<Value*> parameters(make_pointer_range(coarse->args()));
  Argument* band = argument(*coarse, Parameter::position, 1);
  Value* top = builder.CreateMul(band, builder.getInt64(rows), "", true, true);
  const auto run_row = [&](Value* y) {
    parameters[band->getArgNo()] = y;
    builder.CreateCall(&one, parameters);
  };
  const auto run_all = [&] {
    for (unsigned row = 0; row < rows; ++row)
      run_row(builder.CreateAdd(top, builder.getInt64(row), "", true, true));
  };

  IntegerFact& height = kernel.extents[1];
  if (is_multiple_of(height, rows)) {
    run_all();
  } else {
    Value* end = height.value
                     ? builder.getInt64(*height.value)
                     : static_cast<Value*>(argument(*coarse, Parameter::global_range,
                                                    kernel.plan.order[kernel.plan.merged]));
    emit_if(
        builder, builder.CreateICmpULE(builder.CreateAdd(top, builder.getInt64(rows)), end),
        run_all, [&] { emit_for(builder, top, end, builder.getInt64(1), run_row); }, Odds::likely);
  }
  builder.CreateRetVoid();

  height = {height.value ? std::optional(divideCeil(*height.value, rows)) : std::nullopt,
            height.bits};
  bound_position(*band, height);
  kernel.item = coarse;
  kernel.rows = rows;
  inline_everything(kernel.module);
  run_passes(*coarse, "simplifycfg,instcombine<no-verify-fixpoint>,early-cse<memssa>",
             kernel.target.machine);
  for (BasicBlock& block : *coarse) hoist_loads(block);
  normalize_control_flow(*coarse);
  kernel.remark(Pass::coarsen, true, nullptr, "each thread runs " + Twine(rows) + " rows");
}

} // namespace cliffless
