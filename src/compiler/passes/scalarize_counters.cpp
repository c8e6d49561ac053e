// Keeps a GPU thread's short array in registers, if the data chooses which element a loop updates.
//
//   ++counts[a[i] & 15]     =>     counts0 += (a[i] & 15) == 0;  counts1 += (a[i] & 15) == 1;  ...
//
// In private memory the same element of neighbouring threads shares a cache line. So threads with
// different indices take a line each, and each of their stores goes on to the next cache. An array
// that a loop's counter indexes has no such cost, and is left alone. select_among_elements() has
// the proof.
#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/evolution.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Of all such arrays together. A block of 1,024 threads has no more registers for each.
constexpr std::uint64_t most_bytes = 256;
/// Each becomes a few instructions for each element.
constexpr std::ptrdiff_t most_accesses_by_data = 4;

bool is_only_accessed(const Value& pointer) {
  return all_of(pointer.uses(), [](const Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return is_only_accessed(*user);
    return user->isLifetimeStartOrEnd() ||
           (isa<LoadInst, StoreInst>(user) && is_plain(*user) && address_of(*user) == &use);
  });
}

/// Whether its address comes from data that differs between work-items.
bool is_chosen_by_data(Instruction* access) {
  const auto is_position = [&](const Value& value) {
    return &value == argument(*access->getFunction(), Parameter::position);
  };
  return depends_on(*address_of(*access)->get(), [&](const Value& value) {
    const auto* load = dyn_cast<LoadInst>(&value);
    return load && !is_private(load->getPointerOperand()) && depends_on(*load, is_position);
  });
}

SmallVector<Instruction*> accesses_of(AllocaInst& array) {
  SmallVector<Instruction*> accesses = loads_and_stores(*array.getFunction());
  erase_if(accesses, [&](Instruction* access) {
    return getUnderlyingObject(*address_of(*access), 0) != &array;
  });
  return accesses;
}

std::uint64_t bytes_of(const AllocaInst& array) {
  return array.getAllocationSize(array.getDataLayout()).value_or(TypeSize::getZero());
}

/// The first store by which the array gains, or null.
Instruction* scattered_update(AllocaInst& array, const LoopInfo& loops) {
  if (bytes_of(array) > most_bytes || !is_only_accessed(array)) return nullptr;
  SmallVector<Instruction*> accesses = accesses_of(array);
  // An unused pointer has no address space, and a choice of such a one crashes Intel's driver.
  const auto is_of_pointer = [](const Instruction* access) {
    return getLoadStoreType(access)->isPtrOrPtrVectorTy();
  };
  if (any_of(accesses, is_of_pointer) || !can_select_among_elements(accesses, bytes_of(array)))
    return nullptr;
  erase_if(accesses, std::not_fn(is_chosen_by_data));
  if (std::ssize(accesses) > most_accesses_by_data) return nullptr;
  const auto* update = find_if(accesses, [&](const Instruction* access) {
    return isa<StoreInst>(access) && loops.getLoopFor(access->getParent());
  });
  return update == accesses.end() ? nullptr : *update;
}

/// Unrolled, a loop that goes through the elements needs no selects.
void request_unrolling(AllocaInst& array, const LoopInfo& loops, Evolution& evolution) {
  for (Instruction* access : accesses_of(array)) {
    Loop* loop = loops.getLoopFor(access->getParent());
    if (!loop || is_chosen_by_data(access)) continue;
    const unsigned trips = evolution->getSmallConstantTripCount(loop);
    if (trips > 0 && trips <= bytes_of(array) / access_size(*access))
      addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
  }
}

} // namespace

void scalarize_counters(Kernel& kernel) {
  Function& item = *kernel.item;
  if (none_of(item.front(), IsaPred<AllocaInst>)) return;
  DominatorTree dominators(item);
  LoopInfo loops(dominators);
  SmallVector<WeakVH> arrays;
  std::uint64_t bytes = 0;
  for (Instruction& instruction : item.front()) {
    auto* array = dyn_cast<AllocaInst>(&instruction);
    const Instruction* update = array ? scattered_update(*array, loops) : nullptr;
    if (!update || bytes + bytes_of(*array) > most_bytes) continue;
    bytes += bytes_of(*array);
    arrays.emplace_back(array);
    Evolution evolution(item, dominators, loops);
    request_unrolling(*array, loops, evolution);
    kernel.remark(Pass::privatize, true, update, "this array is kept in registers");
  }
  if (arrays.empty()) return;

  run_passes(item, "bound-unrolling,loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>",
             kernel.target.machine);
  for (Value* handle : arrays)
    if (auto* array = cast_or_null<AllocaInst>(handle))
      select_among_elements(*array, accesses_of(*array), bytes_of(*array));
  run_passes(item, "sroa<modify-cfg>,early-cse,instcombine<no-verify-fixpoint>,simplifycfg",
             kernel.target.machine);
  normalize_control_flow(item);
}

} // namespace cliffless
