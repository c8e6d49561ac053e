#include "compiler/analysis/accesses.hpp"
#include "compiler/survey/obstacles.hpp"
#include "support/arithmetic.hpp"

#include <cmath>

using namespace llvm;

namespace cliffless {
namespace {

using Kind = Obstacle::Kind;

// What an access costs, in instructions: one to a cache line of its own, one that is made lane by
// lane from a shared line, and an atomic update that others wait for.
constexpr double far_cost = 30, lane_by_lane_cost = 6, contended_cost = 200;

/// Lanes that are further apart than this share few cache lines and no vector access.
constexpr std::uint64_t near_bytes = 32;
/// A table of this size stays in the innermost cache.
constexpr std::uint64_t small_table_bytes = 32 * kibibyte;
constexpr double least_waste = 1.5, least_remote_bytes = 256 * kibibyte;
constexpr double least_contended_updates = 4096, least_updates_of_a_line = 256;

constexpr StringRef contiguous_mark = "cliffless.neighbours";

bool is_near(const Step& step) { return step.typical() > 0 && step.typical() <= near_bytes; }
bool is_far(const Step& step) { return step.typical() > near_bytes; }
bool is_update(const Access& access) { return access.reads && access.writes; }

class AccessSearch {
public:
  AccessSearch(const Kernel& kernel, const LaunchProfile& profile, ObstacleCollector& collector)
      : kernel_(kernel), profile_(profile), collector_(collector) {}

  void in(const ArrayUse& use) {
    const Footprint footprint(use);
    for (const Access& access : use.accesses) {
      if (use.array.is_remote) note_remote(use, footprint, access);
      if (is_update(access))
        note_contention(use, footprint, access);
      else
        note_pattern(use, footprint, access);
    }
  }

private:
  void add(Obstacle obstacle, const Access& access, double cost) {
    obstacle.writes = access.writes;
    collector_.add(obstacle, line_of(*access.instruction), cost * 0.8);
    // The index may be written elsewhere, as in a function that returns a reference.
    const auto* address = dyn_cast<Instruction>(address_of(*access.instruction)->get());
    collector_.add(obstacle, line_of(address ? *address : *access.instruction), cost * 0.2);
  }

  void note_remote(const ArrayUse& use, const Footprint& footprint, const Access& access) {
    if (footprint.read + footprint.written < least_remote_bytes) return;
    double bytes = 0;
    for (const auto& [segment, other] : profile_.arrays)
      if (other.array.is_remote && other.array.is_shared == use.array.is_shared)
        bytes += Footprint(other).read + Footprint(other).written;
    add({.kind = use.array.is_shared ? Kind::pinned_shared : Kind::host_memory,
         .bytes = std::uint64_t(bytes)},
        access, access.distinct * far_cost * far_cost);
  }

  void note_contention(const ArrayUse& use, const Footprint& footprint, const Access& access) {
    if (is_privatized(*access.instruction)) return;
    // Neighbouring work-items that update places of their own wait for nobody.
    if (is_near(access.lane) && access.lane.is_regular() && footprint.written > small_table_bytes)
      return;
    const double bytes =
        std::max(access.is_guess && use.array.bytes > 0 && !access.lane.is_regular()
                     ? double(use.array.bytes)
                     : std::min(footprint.written, access.distinct * double(access.size)),
                 double(access.size));
    if (access.executions < least_contended_updates || bytes > small_table_bytes ||
        access.executions < least_updates_of_a_line * std::ceil(bytes / 64))
      return;
    // One update for each work-group is the remedy, not the fault.
    if (kernel_.plan.tile_is_group &&
        access.executions < profile_.executions.lookup(&kernel_.item->front()) / 8)
      return;
    add({.kind = Kind::contention,
         .bytes = std::uint64_t(bytes),
         .count = std::uint64_t(access.executions)},
        access, access.executions * contended_cost);
  }

  void note_pattern(const ArrayUse& use, const Footprint& footprint, const Access& access) {
    const Step& lane = access.lane;
    const std::uint64_t stride = lane.typical();
    const double cost = access.executions * far_cost;
    if (footprint.waste() >= least_waste && (!is_far(lane) || stride == footprint.record_bytes))
      return add({.kind = Kind::unused_fields,
                  .stride = footprint.record_bytes,
                  .bytes = footprint.used_bytes},
                 access, access.distinct * far_cost);
    if (is_near(lane) && lane.is_regular()) return mark_contiguous(access);
    if (!is_far(lane) || access.lane.times_seen() < 3) return;

    if (!lane.is_regular()) {
      const double reach =
          access.is_guess ? double(use.array.bytes) : footprint.read + footprint.written;
      if (is_near(access.iteration) || (reach > 0 && reach <= small_table_bytes)) return;
      return add({.kind = Kind::gather, .bytes = use.array.bytes}, access, cost);
    }
    // The stride itself may be one that was made up.
    if (access.is_guess || footprint.read + footprint.written <= small_table_bytes) return;
    const auto better = find_if(access.across, is_near);
    if (better != access.across.end() && !is_near(access.iteration)) {
      const bool suits_all = is_better_axis(better - access.across.begin());
      return add({.kind = suits_all ? Kind::transposed : Kind::crossed, .stride = stride}, access,
                 cost);
    }
    if (!is_near(access.iteration) && stride != footprint.record_bytes)
      return add({.kind = Kind::strided, .stride = stride}, access, cost);
    if (!kernel_.target.has_vector_lanes || kernel_.lanes > 1)
      add({.kind = Kind::own_rows, .stride = stride}, access,
          access.executions * lane_by_lane_cost);
  }

  bool is_better_axis(std::size_t axis) const {
    double gained = 0, lost = 0;
    for (const auto& [segment, use] : profile_.arrays)
      for (const Access& access : use.accesses) {
        if (is_far(access.lane) && !is_far(access.across[axis])) gained += access.executions;
        if (!is_far(access.lane) && is_far(access.across[axis])) lost += access.executions;
      }
    return gained >= 2 * lost;
  }

  static void mark_contiguous(const Access& access) {
    LLVMContext& context = access.instruction->getContext();
    Constant* executions = ConstantFP::get(Type::getDoubleTy(context), access.executions);
    access.instruction->setMetadata(contiguous_mark,
                                    MDNode::get(context, ConstantAsMetadata::get(executions)));
  }

  const Kernel& kernel_;
  const LaunchProfile& profile_;
  ObstacleCollector& collector_;
};

/// The operation in which regular values first turn into an irregular one.
Instruction* first_irregular(Instruction* instruction, const LaneShapes& shapes) {
  SmallPtrSet<Instruction*, 16> visited;
  while (visited.insert(instruction).second && !instruction->mayReadFromMemory()) {
    const auto* cause = find_if(instruction->operands(), [&](const Use& operand) {
      return isa<Instruction>(operand) && !shapes[operand].is_regular();
    });
    if (cause == instruction->op_end()) break;
    instruction = cast<Instruction>(cause->get());
  }
  return instruction;
}

} // namespace

void find_in_accesses(const Kernel& kernel, const LaunchProfile& profile,
                      ObstacleCollector& collector) {
  AccessSearch search(kernel, profile, collector);
  for (const auto& [segment, use] : profile.arrays) search.in(use);
}

void find_unproven_contiguity(const Kernel& kernel, ObstacleCollector& collector) {
  if (kernel.lanes == 1) return;
  Function& body = *kernel.bodies().back();
  const LaneShapes shapes(body, kernel.lanes);
  for (Instruction* access : loads_and_stores(body)) {
    const MDNode* mark = access->getMetadata(contiguous_mark);
    auto* address = dyn_cast<Instruction>(address_of(*access)->get());
    if (!mark || !address || shapes[address].is_regular()) continue;
    // A test at run time comes close, but splitting would have done better.
    if (kernel.target.has_vector_lanes && is_likely_in_pieces(shapes, *access) &&
        !kernel.disabled.contains(Pass::split))
      continue;
    const Instruction* cause = first_irregular(address, shapes);
    if (cause->mayReadFromMemory() || isa<PHINode>(cause)) continue;
    const bool wraps = isa<CastInst>(cause) || cause->getOpcode() == Instruction::Mul;
    const double cost =
        lane_by_lane_cost *
        mdconst::extract<ConstantFP>(mark->getOperand(0))->getValue().convertToDouble();
    const Obstacle obstacle{.kind = wraps ? Kind::wrapping : Kind::clamp,
                            .writes = isa<StoreInst>(access)};
    // The cause comes first, and the access that suffers from it next.
    collector.add(obstacle, line_of(*cause), cost * 0.8);
    collector.add(obstacle, line_of(*access), cost * 0.2);
  }
}

} // namespace cliffless
