#include "compiler/survey/behaviour.hpp"

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/survey/walk.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned samples = 256, enough_steps = 15;
/// The position's three axes, and then the group's.
constexpr unsigned axes = 6;
constexpr unsigned deepest_loop = 4;

using Point = std::array<std::uint64_t, axes>;

/// All that has been seen of one access.
struct Sightings {
  Access access;
  unsigned times_compared = 0;
  std::array<Step, axes> along{};
  std::array<Step, deepest_loop> by_round{};
  std::array<double, deepest_loop> rounds{}; ///< Summed over the comparisons.
};

Type* accessed_type(const Instruction& access) {
  if (isa<LoadInst, StoreInst>(access)) return getLoadStoreType(&access);
  return access.getOperand(1)->getType();
}

class Observer {
public:
  Observer(const Kernel& kernel, const SampleLaunch& launch)
      : kernel_(kernel), item_(*kernel.item), shapes_(item_, 16), launch_(launch) {
    const LaunchArguments arguments = arguments_for(kernel.plan, launch.geometry);
    const bool by_group = kernel.plan.tile_is_group;
    for (unsigned axis = 0; axis < 3; ++axis) {
      extents_[axis] = by_group ? arguments.local[axis] : arguments.space[axis];
      extents_[3 + axis] = by_group ? arguments.tiles[axis] : 1;
      bind(parameters_, Parameter::global_range, axis, arguments.global[axis]);
      bind(parameters_, Parameter::local_range, axis, arguments.local[axis]);
    }
    for (Argument& field : field_arguments(item_)) bind_field(field);
    for (Instruction& instruction : instructions(item_))
      if (address_of(instruction)) sightings_.push_back({describe(instruction)});
  }

  Behaviour run() {
    double items = 1;
    for (const std::uint64_t extent : extents_) items *= double(extent);
    if (items == 0) return std::move(behaviour_);
    // The first and the last work-item show how far the accesses reach, but are not typical.
    for (const bool last : {false, true}) {
      Point corner{};
      for (unsigned axis = 0; last && axis < axes; ++axis) corner[axis] = extents_[axis] - 1;
      Walk walk =
          walk_at(corner, [&](const Loop&, std::uint64_t count) { return last ? count - 1 : 0; });
      note_addresses(walk, 0);
    }
    for (unsigned sample = 0; sample < samples; ++sample) take_sample(sample, items / samples);
    for (Sightings& seen : sightings_) conclude(seen);
    return std::move(behaviour_);
  }

private:
  void bind(Bindings& bindings, Parameter parameter, unsigned axis, std::uint64_t value) const {
    Argument* bound = argument(item_, parameter, axis);
    bindings[bound] = {ConstantInt::get(bound->getType(), value)};
  }

  /// Pointers into one allocation share a zone.
  void bind_field(Argument& parameter) {
    Type* type = parameter.getType();
    LLVMContext& context = item_.getContext();
    Constant* bytes = ConstantDataArray::getString(context, launch_.closure);
    Constant* value =
        ConstantFoldLoadFromConst(bytes, type->isPointerTy() ? Type::getInt64Ty(context) : type,
                                  APInt(64, *field_offset(parameter)), item_.getDataLayout());
    if (!isa_and_nonnull<ConstantInt, ConstantFP>(value)) return;
    Known& known = parameters_[&parameter] = {value};
    const ClosureField* field = kernel_.field(parameter);
    if (!type->isPointerTy() || !field || known.integer() == 0) return;
    const std::size_t rank = kernel_.rank_in_kind(*field);
    SampleLaunch::Array array =
        rank < launch_.arrays.size() ? launch_.arrays[rank] : SampleLaunch::Array{};
    if (array.bytes == 0) array.start = known.integer();
    const std::uint64_t zone = zones_.try_emplace(array.start, zones_.size() + 1).first->second;
    behaviour_.arrays[zone].array = array;
    known.constant =
        ConstantInt::get(value->getType(), (zone << zone_bits) + known.integer() - array.start);
  }

  static Access describe(Instruction& instruction) {
    Access access{};
    access.instruction = &instruction;
    access.size = instruction.getDataLayout().getTypeStoreSize(accessed_type(instruction));
    access.reads = !isa<StoreInst>(instruction);
    access.writes = !isa<LoadInst>(instruction);
    return access;
  }

  Walk walk_at(const Point& point, Walk::Choice choose) const {
    Bindings bindings = parameters_;
    for (unsigned axis = 0; axis < 3; ++axis) {
      bind(bindings, Parameter::position, axis, point[axis]);
      bind(bindings, Parameter::group_id, axis, point[3 + axis]);
    }
    const std::uint64_t in_group = point[0] + extents_[0] * (point[1] + extents_[1] * point[2]);
    bind(bindings, Parameter::lane, 0,
         in_group % std::max<std::uint64_t>(
                        module_flag(kernel_.module, "cliffless.sub_group_size", 1), 1));
    return {shapes_.blocks(), shapes_.loops, std::move(bindings), choose};
  }

  /// Nothing if the walk does not come by the access, or if that is not to global memory.
  static std::optional<Known> address_in(Walk& walk, const Access& access) {
    if (walk.frequency(access.instruction->getParent()) == 0) return std::nullopt;
    const Known address = walk.value(*address_of(*access.instruction));
    return zone_of(address.integer()) != 0 ? std::optional(address) : std::nullopt;
  }

  bool in_open_loop(const Walk& walk, const BasicBlock* block) const {
    for (const Loop* loop = shapes_.loops.getLoopFor(block); loop; loop = loop->getParentLoop())
      if (walk.rounds(loop).is_guess) return true;
    return false;
  }

  /// Returns the accesses of this walk whose steps have not been seen often enough.
  SmallVector<Sightings*> note_addresses(Walk& walk, double weight) {
    SmallVector<Sightings*> unsettled;
    for (Sightings& seen : sightings_) {
      Access& access = seen.access;
      const std::optional<Known> address = address_in(walk, access);
      if (!address) continue;
      access.addresses.push_back(address->integer());
      access.is_guess |= address->is_guess;
      access.in_open_loop |= in_open_loop(walk, access.instruction->getParent());
      access.executions += weight * walk.frequency(access.instruction->getParent());
      if (seen.times_compared < enough_steps) unsettled.push_back(&seen);
    }
    return unsettled;
  }

  void take_sample(unsigned sample, double weight) {
    Point point{};
    for (unsigned axis = 0; axis < axes; ++axis) point[axis] = mixed(sample, axis) % extents_[axis];
    // Each place in a group gets its fair share, so that `if (leader)` is seen.
    if (kernel_.plan.tile_is_group) {
      const std::uint64_t size = extents_[0] * extents_[1] * extents_[2];
      std::uint64_t place =
          size <= samples ? sample % size : sample * (size / samples) + sample % (size / samples);
      for (unsigned axis = 0; axis < 3; ++axis)
        point[axis] = std::exchange(place, place / extents_[axis]) % extents_[axis];
    }
    Walk walk = walk_at(point, [&](const Loop& loop, std::uint64_t count) {
      return mixed(sample, axes + shapes_.rank(loop.getHeader())) % count;
    });
    for (const BasicBlock* block : shapes_.blocks()) {
      const double executions = weight * walk.frequency(block);
      behaviour_.executions[block] += executions;
      if (in_open_loop(walk, block))
        behaviour_.open_loop_executions += executions * double(block->size());
    }
    const SmallVector<Sightings*> unsettled = note_addresses(walk, weight);
    if (!unsettled.empty()) compare_with_neighbours(point, walk, unsettled);
  }

  void compare_with_neighbours(const Point& point, Walk& walk, ArrayRef<Sightings*> unsettled) {
    const auto compare = [&](const Point& other, unsigned depth, auto step_of) {
      Walk neighbour = walk_at(other, [&](const Loop& loop, std::uint64_t) {
        return walk.rounds(&loop).visited + (loop.getLoopDepth() == depth);
      });
      for (Sightings* seen : unsettled)
        if (const std::optional<Known> address = address_in(neighbour, seen->access))
          step_of(*seen).add(std::uint64_t(address->integer()) -
                             address_in(walk, seen->access)->integer());
    };
    for (unsigned axis = 0; axis < axes; ++axis) {
      if (extents_[axis] == 1) continue;
      Point other = point;
      other[axis] += other[axis] + 1 < extents_[axis] ? 1 : -1;
      compare(other, 0, [&](Sightings& seen) -> Step& { return seen.along[axis]; });
    }

    unsigned deepest = 0;
    for (Sightings* seen : unsettled) {
      ++seen->times_compared;
      for (const Loop* loop = shapes_.loops.getLoopFor(seen->access.instruction->getParent()); loop;
           loop = loop->getParentLoop()) {
        if (loop->getLoopDepth() > deepest_loop) continue;
        deepest = std::max(deepest, loop->getLoopDepth());
        seen->rounds[loop->getLoopDepth() - 1] += double(walk.rounds(loop).count);
      }
    }
    for (unsigned depth = 1; depth <= deepest; ++depth)
      compare(point, depth, [&](Sightings& seen) -> Step& { return seen.by_round[depth - 1]; });
  }

  void conclude(Sightings& seen) {
    Access& access = seen.access;
    if (access.executions == 0) return;
    access.distinct = access.executions;
    bool has_lane = false;
    for (unsigned axis = 0; axis < axes; ++axis) {
      if (extents_[axis] == 1) continue;
      if (seen.along[axis].is_always_zero()) access.distinct /= double(extents_[axis]);
      if (axis < 3 && !std::exchange(has_lane, true))
        access.lane = seen.along[axis];
      else
        access.across.push_back(seen.along[axis]);
    }
    for (unsigned depth = 0; depth < deepest_loop && seen.rounds[depth] > 0; ++depth) {
      if (seen.by_round[depth].is_always_zero())
        access.distinct /= seen.rounds[depth] / seen.times_compared;
      else
        access.round = seen.by_round[depth];
    }
    access.distinct = std::max(access.distinct, 1.0);
    behaviour_.arrays[zone_of(access.addresses.back())].accesses.push_back(std::move(access));
  }

  const Kernel& kernel_;
  Function& item_;
  const LaneShapes shapes_;
  const SampleLaunch& launch_;
  Point extents_{};
  Bindings parameters_;
  std::map<std::uint64_t, std::uint64_t> zones_; ///< By the start of the allocation.
  std::vector<Sightings> sightings_;
  Behaviour behaviour_;
};

std::uint64_t distance(std::int64_t bytes) { return bytes < 0 ? -std::uint64_t(bytes) : bytes; }

} // namespace

bool Step::is_always_zero() const {
  return !seen_.empty() && all_of(seen_, [](std::int64_t bytes) { return bytes == 0; });
}

std::uint64_t Step::typical() const {
  if (seen_.empty()) return 0;
  std::vector<std::int64_t> sorted = seen_;
  std::ranges::sort(sorted, {}, distance);
  return distance(sorted[sorted.size() / 2]);
}

bool Step::is_regular() const {
  return 2 * std::size_t(std::ranges::count(seen_, typical(), distance)) > seen_.size();
}

Behaviour observe(const Kernel& kernel, const SampleLaunch& launch) {
  return Observer(kernel, launch).run();
}

} // namespace cliffless
