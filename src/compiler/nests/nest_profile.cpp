#include "compiler/nests/nest_profile.hpp"

#include "compiler/analysis/accesses.hpp"
#include "compiler/analysis/slice.hpp"
#include "compiler/math/math.hpp"
#include "compiler/nests/common_rounds.hpp"
#include "compiler/nests/counted_loop.hpp"
#include "compiler/nests/dependence.hpp"
#include "compiler/nests/dimensions.hpp"
#include "compiler/nests/flatten_conditions.hpp"
#include "compiler/nests/schedule.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr std::uint64_t shortest_lanes = 16, shortest_partner = 4;
constexpr std::uint64_t fewest_transposed_items = 1 << 14;
constexpr double fewest_shared_loads = 16;
constexpr unsigned assumed_rounds = 64, instructions_of_math = 30;

std::uint64_t items_of(const Kernel& kernel) {
  std::uint64_t items = 1;
  for (const IntegerFact& extent : kernel.extents) items *= *extent.value;
  return std::max(items, kernel.volume);
}

Dimension choose_lanes_dimension(const LoopNest& nest) {
  const auto merit = [&](Dimension dimension) {
    const LaneShapes shapes = shapes_along(nest, dimension);
    const auto dense = count_if(loads_and_stores(nest.body), [&](Instruction* store) {
      return isa<StoreInst>(store) && is_dense(likely_stride(shapes, *address_of(*store)), *store);
    });
    return std::pair(std::min(dimension.extent, shortest_lanes), dense);
  };
  return *std::ranges::max_element(nest.dimensions, {}, merit);
}

double executions(LoopAnalyses& analyses, const Instruction& instruction) {
  double times = 1;
  for (const Loop* loop = analyses.loops.getLoopFor(instruction.getParent()); loop;
       loop = loop->getParentLoop()) {
    const unsigned rounds = analyses.evolution->getSmallConstantTripCount(loop);
    times *= rounds ? rounds : assumed_rounds;
  }
  return times;
}

/// Whether jammed work-items would make a load in the same round, or at least in neighbouring ones,
/// although each has a condition or a length of its own. They then meet in a CPU's cache.
bool is_shared_under_conditions(const LoopNest& nest, LoopAnalyses& analyses, Instruction& load,
                                const Dependence& on_lanes, const Dependence& dependence,
                                const LaneShapes& shapes) {
  if (!isa<LoadInst>(load) || dependence.has_uniform_control(load)) return false;
  Loop& loop = *analyses.loops.getLoopFor(load.getParent());
  const std::optional<std::int64_t> stride = likely_stride(shapes, *address_of(load));
  const bool has_masks = nest.kernel.target.has_mask_registers;
  // A branch for each row is only cheap if it can be predicted.
  const auto follows_data = [&](const Dependence::Region& region) {
    return region.blocks.contains(load.getParent()) &&
           depends_on(*region.entry->getTerminator(), IsaPred<LoadInst>);
  };
  if (dependence.has_uniform_control(*loop.getLoopLatch()->getTerminator()))
    return stride == 0 && ((has_masks && can_flatten(*load.getParent(), dependence)) ||
                           none_of(dependence.regions, follows_data));
  // If the lanes differ in their lengths too, the rounds that are left over need masks and gathers.
  if (!on_lanes.has_uniform_control(*loop.getLoopLatch()->getTerminator()) && !has_masks)
    return false;
  return stride && has_common_rounds(loop, analyses, dependence) &&
         (stride == 0 || stride == CountedLoop::of(loop, analyses)->stride(nest.kernel, load));
}

void profile_loops(const LoopNest& nest, NestProfile& profile) {
  LoopAnalyses analyses(nest.body);
  const Dependence on_lanes(nest.body, *profile.lanes.index);
  SmallVector<std::pair<Instruction*, double>> varying;
  const LaneShapes shapes = shapes_along(nest, profile.lanes);
  double uniform = 0, all = 0;
  for (Instruction* access : loads_and_stores(nest.body)) {
    if (!analyses.loops.getLoopFor(access->getParent())) continue;
    const double times = executions(analyses, *access);
    all += times;
    if (!shapes[*address_of(*access)].is_uniform())
      varying.emplace_back(access, times);
    else
      uniform += times;
  }
  profile.accesses_in_loops = all;
  profile.has_table = uniform >= fewest_shared_loads && 2 * uniform >= all;

  // What each work-item still moves for itself limits the gain.
  double most_shared = std::max({all / 8, (all - uniform) * 3 / 4, fewest_shared_loads - 1});
  for (const Dimension& other : nest.dimensions) {
    if (other == profile.lanes || other.extent < shortest_partner) continue;
    const Dependence on_other(nest.body, *other.index);
    double shared = 0;
    std::optional<LaneShapes> along;
    if (nest.kernel.target.is_simd() && !on_other.regions.empty())
      along.emplace(nest.body, 16, other.index->getArgNo() - index_of(Parameter::position));
    for (auto [access, times] : varying)
      if (!on_other.contains(access) ||
          (along &&
           is_shared_under_conditions(nest, analyses, *access, on_lanes, on_other, *along)))
        shared += times;
    if (shared > most_shared) std::tie(most_shared, profile.reuse) = std::pair(shared, other);
  }

  const Dependence on_reuse(nest.body, *profile.reuse.value_or(profile.lanes).index);
  const auto is_own = [&](const Instruction& instruction) {
    return on_lanes.contains(&instruction) && on_reuse.contains(&instruction);
  };
  for (const Instruction& instruction : instructions(nest.body))
    if (is_own(instruction))
      profile.own_instructions += is_math_call(instruction) ? instructions_of_math : 1;
  for (const Loop* loop : analyses.loops.getLoopsInPreorder()) {
    unsigned carried = 0;
    for (const PHINode& phi : make_filter_range(loop->getHeader()->phis(), is_own)) {
      const unsigned words = divideCeil(phi.getDataLayout().getTypeStoreSize(phi.getType()), 4);
      carried += words;
      profile.widest_words = std::max(profile.widest_words, words);
    }
    profile.carried_words = std::max(profile.carried_words, carried);
  }
}

bool has_row_walk(const LoopNest& nest, Dimension lanes) {
  LoopAnalyses analyses(nest.body);
  const LaneShapes shapes = shapes_along(nest, lanes);
  return any_of(analyses.loops.getLoopsInPreorder(), [&](Loop* loop) {
    const std::optional<CountedLoop> counted = CountedLoop::of(*loop, analyses);
    return counted && any_of(counted->accesses, [&](Instruction* access) {
             const std::optional<std::int64_t> across = likely_stride(shapes, *address_of(*access));
             return across != 0 && !is_dense(across, *access) &&
                    is_dense(counted->stride(nest.kernel, *access), *access);
           });
  });
}

void find_transposition(const LoopNest& nest, NestProfile& profile) {
  const LaneShapes across = shapes_along(nest, profile.lanes);
  if (!across.loops.empty() || profile.items < fewest_transposed_items) return;
  SmallVector<Instruction*> scattered;
  for (Instruction* access : loads_and_stores(nest.body)) {
    const std::optional<std::int64_t> stride = likely_stride(across, *address_of(*access));
    if (stride == 0 || is_dense(stride, *access)) continue;
    if (!is_invariant_load(*access) || !isPowerOf2_64(access_size(*access))) return;
    scattered.push_back(access);
  }
  for (const Dimension& other : nest.dimensions) {
    if (other == profile.lanes || other.extent < 2 * shortest_partner || scattered.empty())
      continue;
    const LaneShapes along = shapes_along(nest, other);
    if (!all_of(scattered, [&](Instruction* load) {
          return is_dense(likely_stride(along, *address_of(*load)), *load);
        }))
      continue;
    profile.transposed = other;
    profile.transposed_bytes = access_size(**std::ranges::min_element(
        scattered, {}, [](Instruction* load) { return access_size(*load); }));
  }
}

} // namespace

bool NestProfile::may_gain(const Kernel& kernel) {
  if (!LoopNest::can_hold(kernel) || kernel.plan.state_size > 0) return false;
  const LaneShapes shapes(*kernel.item, 16);
  if (!shapes.loops.empty()) return true;
  return items_of(kernel) >= fewest_transposed_items &&
         any_of(loads_and_stores(*kernel.item), [&](Instruction* access) {
           const std::optional<std::int64_t> stride = likely_stride(shapes, *address_of(*access));
           return stride != 0 && !is_dense(stride, *access);
         });
}

std::optional<NestProfile> NestProfile::of(LoopNest& nest) {
  // What they say may not hold for a work-item that a last tile repeats.
  for (Instruction& hint : make_early_inc_range(instructions(nest.body)))
    if (isa<AssumeInst>(hint)) hint.eraseFromParent();
  if (nest.dimensions.empty() || !can_schedule(nest)) return std::nullopt;
  nest.simplify();
  recover_dimensions(nest, [](std::uint64_t) { return true; });
  count_from_zero(nest.body);
  NestProfile profile{.untuned_cost = 0,
                      .lanes = choose_lanes_dimension(nest),
                      .reuse = std::nullopt,
                      .transposed = std::nullopt,
                      .items = std::max(nest.volume(), nest.kernel.volume)};
  if (profile.lanes.extent < shortest_lanes) return std::nullopt;
  profile_loops(nest, profile);
  profile.walks_rows = has_row_walk(nest, profile.lanes);
  find_transposition(nest, profile);
  profile.untuned_cost =
      nest.share_of_work_item() *
      (profile.transposed ? cost_of_transposed_element
                          : profile.accesses_in_loops * (profile.walks_rows && !profile.reuse
                                                             ? cost_of_scattered_access
                                                             : cost_of_shared_load));
  return profile;
}

} // namespace cliffless
