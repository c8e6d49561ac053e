// A SIMD target takes enough lanes to fill a register with the narrowest element, and several
// registers' worth where a loop would otherwise wait for its own results.
#include "compiler/analysis/spin_waits.hpp"
#include "compiler/passes/choose_lanes.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned cache_ways = 8;
/// Longer records would not fit the registers.
constexpr std::int64_t most_record_fields = 16;
constexpr std::uint64_t most_instructions_in_flight = 1000;
/// Beyond this, the lanes' private arrays no longer fit the inner caches.
constexpr std::uint64_t most_private_bytes = 256 << 10;

/// Each work-item streams through memory of its own, which LLVM's loop vectoriser handles better.
const Instruction* store_in_vectorizable_loop(ArrayRef<SharedAccess> accesses,
                                              const LaneShapes& shapes) {
  const Instruction* store = nullptr;
  for (const SharedAccess& access : accesses) {
    if (!access.loop || access.stride == 0) continue;
    const LinearForm form =
        LinearForm::of(*address_of(*access.instruction), access.instruction->getDataLayout());
    const bool advances = any_of(form.terms, [&](const Term& term) {
      const auto* counter = dyn_cast<PHINode>(term.value);
      return counter && counter->getParent() == access.loop->getHeader() &&
             term.factor == access.size;
    });
    if (access.is_dense() || !advances || access.loop->getNumBlocks() > 1) return nullptr;
    const auto carries = [](const PHINode& phi) { return phi.getType()->isFloatingPointTy(); };
    if (any_of(access.loop->getHeader()->phis(), carries)) return nullptr;
    if (isa<StoreInst>(access.instruction)) store = access.instruction;
  }
  return shapes.loops.empty() ? nullptr : store;
}

/// Probably so: there are enough accesses like it to fill its stride.
bool is_field_of_whole_record(const SharedAccess& access, ArrayRef<SharedAccess> accesses) {
  const std::int64_t alike = count_if(accesses, [&](const SharedAccess& other) {
    return other.stride == access.stride && other.size == access.size &&
           other.instruction->getOpcode() == access.instruction->getOpcode();
  });
  return access.stride > 0 &&
         access.stride <= std::min(alike, most_record_fields) * std::int64_t(access.size);
}

/// Lanes that each traverse a row of their own keep one line each in the cache. If the rows are a
/// multiple of a page apart, those lines all compete for the same set.
bool causes_conflict_misses(const SharedAccess& access) {
  return access.loop && access.stride && *access.stride != 0 && *access.stride % 4096 == 0;
}

/// How many registers' worth of lanes hide the latency of the innermost loops without spilling.
unsigned vectors_in_flight(const Kernel& kernel, const LaneShapes& shapes) {
  const unsigned registers = kernel.target.vector_registers;
  std::uint64_t most_live = 0;
  for (const Loop* loop : shapes.loops.getLoopsInPreorder()) {
    if (!loop->isInnermost()) continue;
    SmallPtrSet<const Value*, 16> live;
    for (const PHINode& phi : loop->getHeader()->phis())
      if (!shapes[&phi].is_regular()) live.insert(&phi);
    if (live.empty()) continue;
    std::uint64_t words = shapes.is_divergent(*loop) ? 1 : 0;
    for (const Value* value : live)
      words += divideCeil(kernel.module.getDataLayout().getTypeStoreSize(value->getType()), 4);
    most_live = std::max(most_live, words);
  }
  if (most_live == 0) return kernel.plan.state_size > 0 && kernel.plan.state_size <= 8 ? 2 : 1;
  // A long body has independent work of its own, and each copy of it takes time to compile.
  const std::uint64_t affordable = most_instructions_in_flight / kernel.item->getInstructionCount();
  return std::clamp<unsigned>(bit_floor(std::min(registers / most_live, affordable)), 1, 4);
}

/// How many registers' worth of lanes a loop runs in the time of one, as it mostly waits for its
/// own results. The figures are cycles on a core with two or three vector units.
unsigned vectors_for_free(const Loop& loop, const LaneShapes& shapes) {
  if (loop.getNumBlocks() > 1 || shapes.is_divergent(loop)) return 1;
  DenseMap<const Value*, unsigned> ready_at;
  unsigned operations = 0;
  for (const Instruction& instruction : *loop.getHeader()) {
    if (shapes[&instruction].is_regular() || instruction.isTerminator()) continue;
    if (instruction.mayReadOrWriteMemory() || instruction.isIntDivRem()) return 1;
    if (isa<PHINode>(instruction)) {
      ready_at[&instruction] = 1;
      continue;
    }
    const bool is_slow =
        instruction.getOpcode() == Instruction::Mul || instruction.getType()->isFloatingPointTy();
    operations += instruction.getOpcode() == Instruction::FDiv ? 10 : 1;
    unsigned start = 0;
    for (const Value* operand : instruction.operands())
      start = std::max(start, ready_at.lookup(operand));
    if (start > 0) ready_at[&instruction] = start + (is_slow ? 4 : 1);
  }
  unsigned latency = 0;
  for (const PHINode& phi : loop.getHeader()->phis())
    latency = std::max(latency, ready_at.lookup(phi.getIncomingValueForBlock(loop.getHeader())));
  return std::max(bit_floor(2 * latency / std::max(operations, 1U)), 1U);
}

/// The same for a whole kernel.
unsigned vectors_for_free(const LaneShapes& shapes) {
  unsigned vectors = shapes.loops.empty() ? 1 : UINT_MAX;
  for (const Loop* loop : shapes.loops.getLoopsInPreorder())
    if (loop->isInnermost()) vectors = std::min(vectors, vectors_for_free(*loop, shapes));
  return vectors;
}

} // namespace

LaneChoice choose_simd_lanes(const Kernel& kernel, const LaneShapes& shapes) {
  Function& item = *kernel.item;
  const SmallVector<SharedAccess> accesses = shared_accesses(item, shapes);
  // A work-item that spins on a lock would wait for ever for a lane of its own vector.
  if (const Instruction* spin = find_wait_for_lane(item, shapes.loops, shapes.dominators))
    return {1, "a loop may wait for another work-item", spin};
  const Alternatives alternatives = kernel.facts.alternatives;
  const Instruction* own_loop = store_in_vectorizable_loop(accesses, shapes);
  if (own_loop && !alternatives.contains(Alternative::more_lanes))
    return {1, "each work-item has a loop over memory of its own, which is vectorised instead",
            own_loop, /*is_unsure=*/true};
  const Instruction* gather = find_costly_gather(kernel, shapes);
  if (gather && !alternatives.contains(Alternative::more_lanes))
    return {1, "their loops diverge, and do little but gather", gather, /*is_unsure=*/true};
  if (kernel.plan.state_size > 128) return {1, "the reductions are long arrays"};

  const unsigned native = kernel.target.vector_bytes / 4;
  std::uint64_t narrowest = 4;
  for (const SharedAccess& access : accesses)
    if (access.is_dense() || is_field_of_whole_record(access, accesses))
      narrowest = std::min(narrowest, access.size);
  const bool computes_in_floats = any_of(instructions(item), [&](const Instruction& instruction) {
    return instruction.getType()->isFloatingPointTy() && !shapes[&instruction].is_regular();
  });
  unsigned lanes = native * vectors_in_flight(kernel, shapes);
  lanes = std::max<unsigned>(
      lanes, native * std::min<unsigned>(4 / narrowest, computes_in_floats ? 2 : 4));
  lanes = std::min(lanes, most_simd_lanes);
  if (any_of(accesses, causes_conflict_misses)) lanes = std::min(lanes, cache_ways);

  // Rows must be long enough to fill the lanes, and there must be runs left for all threads.
  const auto& extents = kernel.extents;
  const bool by_group = kernel.plan.tile_is_group;
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.facts.global)
    items = SaturatingMultiply(items, extent.value.value_or(1 << 10));
  const std::uint64_t row = extents[0].value.value_or(most_simd_lanes * most_simd_lanes);
  const auto wastes_lanes = [&] { return alignTo(row, lanes) * 8 > row * 9; };
  // Lanes that cost no time are kept, as the other threads may have kernels of their own to run.
  const unsigned free_lanes = native * vectors_for_free(shapes);
  while (lanes > native && (wastes_lanes() || (items < 64 * lanes && lanes > free_lanes) ||
                            (by_group && kernel.extents[0].value && row % lanes != 0)))
    lanes /= 2;
  std::uint64_t available = row;
  if (by_group) available *= extents[1].value.value_or(1) * extents[2].value.value_or(1);
  if (available <= 2 || (!shapes.loops.empty() && items < 2 * native))
    return {1, "there are too few work-items in a row"};
  if (alternatives.contains(Alternative::more_lanes) && !own_loop && !gather)
    lanes = std::min(2 * lanes, most_simd_lanes);
  while (lanes > 1 && private_bytes(kernel) * lanes > most_private_bytes) lanes /= 2;
  if (lanes < std::min(native, cache_ways)) return {1, "the private arrays are too large"};
  lanes = std::min<std::uint64_t>(lanes, bit_ceil(available));
  if (alternatives.contains(Alternative::fewer_lanes))
    lanes = std::max(lanes / 2, fewest_simd_lanes);
  return {.lanes = lanes, .is_unsure = true};
}

} // namespace cliffless
