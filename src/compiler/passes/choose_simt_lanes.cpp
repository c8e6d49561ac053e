// A SIMT target's threads are lanes already, so widening only pays if it makes accesses wider.
#include "compiler/passes/choose_lanes.hpp"
#include "compiler/passes/passes.hpp"

#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

/// Starting a thread costs as much as some 70 instructions, so beyond this there is little to save.
constexpr std::uint64_t most_work_of_a_thread = 600;

/// The instructions that each lane adds. Doubles take twice the registers and more of the time.
std::uint64_t work_of_a_lane(Function& item, const LaneShapes& shapes) {
  const auto is_double = [](const Value* value) { return value->getType()->isDoubleTy(); };
  std::uint64_t work = 0;
  for (const Instruction& instruction : instructions(item))
    if (!shapes[&instruction].is_regular())
      work += is_double(&instruction) || any_of(instruction.operand_values(), is_double) ? 4 : 1;
  return work;
}

} // namespace

LaneChoice choose_simt_lanes(const Kernel& kernel, const LaneShapes& shapes) {
  Function& item = *kernel.item;
  if (kernel.target.vector_bytes == 1) return {1, "the device gains nothing from wider accesses"};
  if (kernel.plan.tile_is_group || kernel.block)
    return {1, "each work-item of a group is a thread"};
  if (kernel.volume < volume_that_fills_a_gpu) return {1, "the launch is small"};
  if (private_bytes(kernel) > std::min(kernel.plan.state_size, 64U))
    return {1, "there are private arrays"};
  for (const Instruction& instruction : instructions(item))
    if ((instruction.isAtomic() || instruction.isVolatile()) && !is_privatized(instruction) &&
        !has_shared_address(instruction))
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

} // namespace cliffless
