// Chooses how many work-items run as one.
//
// On a SIMD target that is enough to fill a register with the narrowest element, and several
// registers' worth where a loop would otherwise wait for its own results. On a SIMT target threads
// are lanes already, so widening only pays if it turns narrow accesses into wide ones.
#include "compiler/analysis/accesses.hpp"
#include "compiler/ir/llvm_passes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned most_lanes = 64;
constexpr unsigned cache_ways = 8;
constexpr std::uint64_t most_instructions_in_flight = 1000;
/// Beyond this, the lanes' private arrays no longer fit the inner caches.
constexpr std::uint64_t most_private_bytes = 256 << 10;
/// A GPU needs about this many work-items before it has any to spare.
constexpr std::uint64_t volume_that_fills_a_gpu = 1 << 18;
/// Starting a thread costs as much as some 70 instructions, so beyond this there is little to save.
constexpr std::uint64_t most_work_of_a_thread = 600;

struct Choice {
  unsigned lanes;
  const char* reason = ""; ///< For running scalar.
  const Instruction* where = nullptr;
};

struct SharedAccess {
  Instruction* instruction;
  std::uint64_t size;
  std::optional<std::int64_t> stride;
  const Loop* loop;

  bool is_dense() const {
    return stride && *stride != 0 && std::uint64_t(std::abs(*stride)) <= 4 * size;
  }
};

SmallVector<SharedAccess> shared_accesses(Function& item, const LaneShapes& shapes) {
  SmallVector<SharedAccess> accesses;
  for (Instruction* access : loads_and_stores(item))
    if (!is_private(*address_of(*access)))
      accesses.push_back({access, access_size(*access), likely_stride(shapes, *address_of(*access)),
                          shapes.loops.getLoopFor(access->getParent())});
  return accesses;
}

std::uint64_t private_bytes(const Kernel& kernel) {
  std::uint64_t bytes = kernel.plan.state_size;
  for (Instruction& instruction : instructions(*kernel.item))
    if (auto* array = dyn_cast<AllocaInst>(&instruction))
      bytes += array->getAllocationSize(array->getDataLayout()).value_or(TypeSize::getFixed(0));
  return bytes;
}

/// A work-item that spins on a lock would wait for ever for a lane of its own vector.
const Instruction* possible_spin(Function& item, const LaneShapes& shapes) {
  for (Instruction& instruction : instructions(item))
    if (watches_memory(instruction) && shapes.loops.getLoopFor(instruction.getParent()))
      return &instruction;
  return nullptr;
}

/// Each work-item streams through memory of its own, which LLVM's loop vectoriser handles better.
const Instruction* own_stream(ArrayRef<SharedAccess> accesses, const LaneShapes& shapes) {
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

/// Lanes that each walk a row of their own keep one line each in the cache. If the rows are a
/// multiple of a page apart, those lines all compete for the same set.
bool crowds_one_cache_set(const SharedAccess& access) {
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

Choice choose_for_simd(const Kernel& kernel, const LaneShapes& shapes) {
  Function& item = *kernel.item;
  const SmallVector<SharedAccess> accesses = shared_accesses(item, shapes);
  if (const Instruction* spin = possible_spin(item, shapes))
    return {1, "a loop may wait for another work-item", spin};
  if (const Instruction* store = own_stream(accesses, shapes))
    return {1, "each work-item has a loop over memory of its own, which is vectorised instead",
            store};
  if (kernel.plan.state_size > 128) return {1, "the reductions are long arrays"};

  const unsigned native = kernel.target.vector_bytes / 4;
  std::uint64_t narrowest = 4;
  for (const SharedAccess& access : accesses)
    if (access.is_dense()) narrowest = std::min(narrowest, access.size);
  const bool computes_in_floats = any_of(instructions(item), [&](const Instruction& instruction) {
    return instruction.getType()->isFloatingPointTy() && !shapes[&instruction].is_regular();
  });
  unsigned lanes = native * vectors_in_flight(kernel, shapes);
  lanes = std::max<unsigned>(
      lanes, native * std::min<unsigned>(4 / narrowest, computes_in_floats ? 2 : 4));
  lanes = std::min(lanes, most_lanes);
  if (any_of(accesses, crowds_one_cache_set)) lanes = std::min(lanes, cache_ways);

  // Rows must be long enough to fill the lanes, and there must be runs left for all threads.
  const auto& extents = kernel.extents;
  const bool by_group = kernel.plan.tile_is_group;
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.facts.global)
    items = SaturatingMultiply(items, extent.value.value_or(1 << 10));
  const std::uint64_t row = extents[0].value.value_or(most_lanes * most_lanes);
  const auto wastes_lanes = [&] { return alignTo(row, lanes) * 8 > row * 9; };
  while (lanes > native && (wastes_lanes() || items < 64 * lanes ||
                            (by_group && kernel.extents[0].value && row % lanes != 0)))
    lanes /= 2;
  std::uint64_t available = row;
  if (by_group) available *= extents[1].value.value_or(1) * extents[2].value.value_or(1);
  if (available <= 2 || (!shapes.loops.empty() && items < 2 * native))
    return {1, "there are too few work-items in a row"};
  while (lanes > 1 && private_bytes(kernel) * lanes > most_private_bytes) lanes /= 2;
  if (lanes < std::min(native, cache_ways)) return {1, "the private arrays are too large"};
  return {lanes};
}

/// The instructions that each lane adds. Doubles take twice the registers and more of the time.
std::uint64_t work_of_a_lane(Function& item, const LaneShapes& shapes) {
  const auto is_double = [](const Value* value) { return value->getType()->isDoubleTy(); };
  std::uint64_t work = 0;
  for (const Instruction& instruction : instructions(item))
    if (!shapes[&instruction].is_regular())
      work += is_double(&instruction) || any_of(instruction.operand_values(), is_double) ? 4 : 1;
  return work;
}

Choice choose_for_simt(const Kernel& kernel, const LaneShapes& shapes) {
  Function& item = *kernel.item;
  if (kernel.plan.tile_is_group) return {1, "each work-item of a group is a thread"};
  if (kernel.facts.volume < volume_that_fills_a_gpu) return {1, "the launch is small"};
  if (private_bytes(kernel) > std::min(kernel.plan.state_size, 64U))
    return {1, "there are private arrays"};
  for (const Instruction& instruction : instructions(item))
    if (instruction.isAtomic() || instruction.isVolatile())
      return {1, "there are atomic operations", &instruction};

  const SmallVector<SharedAccess> accesses = shared_accesses(item, shapes);
  std::uint64_t narrowest = kernel.target.vector_bytes, widest = 1, bytes = 0;
  unsigned aligned = 0, scattered = 0;
  for (const SharedAccess& access : accesses) {
    if (access.stride == 0) continue;
    if (!access.is_dense()) return {1, "an access is not contiguous", access.instruction};
    narrowest = std::min<std::uint64_t>(narrowest, std::abs(*access.stride));
    widest = std::max<std::uint64_t>(widest, std::abs(*access.stride));
    bytes += access.size;
    // Neighbours in a row may be misaligned, as long as the rows themselves are not.
    const LinearForm form = LinearForm::of(*address_of(*access.instruction), item.getDataLayout());
    const auto keeps_alignment = [&](const Term& term) {
      return !shapes[term.value].is_uniform() ||
             shapes[term.value].zero_bits + countr_zero(term.factor) >= 4;
    };
    const bool rows_align =
        shapes[form.root].zero_bits >= 4 && all_of(form.terms, keeps_alignment) &&
        (isa<LoadInst>(access.instruction) || *access.stride != std::int64_t(access.size) ||
         form.constant % 16 == 0);
    ++(rows_align ? aligned : scattered);
  }
  if (aligned == 0 || scattered > 0) return {1, "the rows are not aligned to 16 bytes"};
  const bool loops_over_narrow_elements = any_of(accesses, [](const SharedAccess& access) {
    return access.loop && access.is_dense() && std::abs(*access.stride) < 4;
  });
  if (!shapes.loops.empty() && !loops_over_narrow_elements) return {1, "the time goes into a loop"};

  unsigned lanes = kernel.target.vector_bytes / MinAlign(narrowest, kernel.target.vector_bytes);
  const bool has_narrow_elements = any_of(
      accesses, [](const SharedAccess& access) { return access.is_dense() && access.size < 4; });
  const std::uint64_t work = work_of_a_lane(item, shapes);
  // Threads that lie far apart coalesce badly, and much data in flight takes many registers.
  while (lanes > 1 && (lanes * widest > (has_narrow_elements ? 32 : 16) || lanes * bytes > 512 ||
                       lanes * work > most_work_of_a_thread))
    lanes /= 2;
  if (kernel.extents[0].value && *kernel.extents[0].value < 4 * lanes)
    return {1, "the rows are short"};
  return {lanes, 2 * work > most_work_of_a_thread ? "the time goes into arithmetic"
                                                  : "the accesses are wide already"};
}

/// Counts through a work-group as one row, and recovers the local ids by division.
void walk_group_linearly(Kernel& kernel) {
  Function& item = *kernel.item;
  IRBuilder<> builder(&*item.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Argument* linear = argument(item, Parameter::position);
  const SmallVector<Use*> uses(make_pointer_range(linear->uses()));
  Value* rest = builder.CreateTrunc(linear, builder.getInt32Ty());
  IntegerFact total{1};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::optional<std::uint64_t> known = kernel.extents[axis].value;
    Value* size = known ? builder.getInt32(*known)
                        : builder.CreateTrunc(argument(item, Parameter::local_range, axis),
                                              builder.getInt32Ty());
    Value* id = builder.CreateZExt(builder.CreateURem(rest, size), builder.getInt64Ty());
    rest = builder.CreateUDiv(rest, size);
    if (axis > 0)
      argument(item, Parameter::position, axis)->replaceAllUsesWith(id);
    else
      for (Use* use : uses) use->set(id);
    total.value = total.value && known ? std::optional(*total.value * *known) : std::nullopt;
  }
  total.bits = kernel.extents[0].bits;
  kernel.extents = {total, IntegerFact{1}, IntegerFact{1}};
  kernel.walks_group_linearly = true;
  bound_position(*linear, total);
  // That folds `y * width + x` back into the position.
  run_passes(item, "instcombine<no-verify-fixpoint>", &kernel.target.machine);
  normalize_control_flow(item);
}

} // namespace

void choose_lanes(Kernel& kernel) {
  Choice choice{1};
  if (kernel.target.is_simd() && uses_sub_groups(*kernel.item)) {
    choice.lanes = module_flag(kernel.module, "cliffless.sub_group_size", 1);
  } else if (kernel.disabled.contains(Pass::widen)) {
    return;
  } else {
    const LaneShapes shapes(*kernel.item, 16);
    choice =
        kernel.target.is_simd() ? choose_for_simd(kernel, shapes) : choose_for_simt(kernel, shapes);
  }
  kernel.lanes = choice.lanes;
  if (choice.lanes > 1)
    kernel.remark(Pass::widen, true, nullptr, Twine(choice.lanes) + " work-items run as one");
  else
    kernel.remark(Pass::widen, false, choice.where,
                  Twine("work-items run one by one: ") + choice.reason);

  const bool is_one_row = kernel.extents[1].value == 1 && kernel.extents[2].value == 1;
  if (kernel.plan.tile_is_group && kernel.has_tail() && !is_one_row) walk_group_linearly(kernel);
}

} // namespace cliffless
