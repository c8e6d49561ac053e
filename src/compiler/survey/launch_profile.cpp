#include "compiler/survey/launch_profile.hpp"

#include "compiler/analysis/lane_shapes.hpp"
#include "compiler/analysis/pointer_operands.hpp"
#include "compiler/survey/item_trace.hpp"

#include <llvm/Analysis/ConstantFolding.h>

using namespace llvm;

namespace cliffless {
namespace {

constexpr unsigned sample_count = 256, enough_steps = 15;
/// The position's three axes, and then the group's.
constexpr unsigned axes = 6;
constexpr unsigned deepest_loop = 4;

using Point = std::array<std::uint64_t, axes>;

/// All that has been seen of one access.
struct AccessSamples {
  Access access;
  unsigned times_compared = 0;
  std::array<Step, axes> along{};
  std::array<Step, deepest_loop> by_iteration{};
  std::array<double, deepest_loop> iterations{}; ///< Summed over the comparisons.
};

class Profiler {
public:
  Profiler(const Kernel& kernel, const SampleLaunch& launch)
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
    for (const auto& [access, address, reads, writes] : pointer_operands(item_))
      if (Type* type = accessed_type(*access))
        samples_.push_back({{access, item_.getDataLayout().getTypeStoreSize(type), reads, writes}});
  }

  LaunchProfile run() {
    double items = 1;
    for (const std::uint64_t extent : extents_) items *= double(extent);
    if (items == 0) return std::move(profile_);
    // The first and the last work-item show how far the accesses reach, but are not typical.
    for (const bool last : {false, true}) {
      Point corner{};
      for (unsigned axis = 0; last && axis < axes; ++axis) corner[axis] = extents_[axis] - 1;
      ItemTrace trace =
          trace_at(corner, [&](const Loop&, std::uint64_t count) { return last ? count - 1 : 0; });
      note_addresses(trace, 0);
    }
    for (unsigned sample = 0; sample < sample_count; ++sample)
      take_sample(sample, items / sample_count);
    for (AccessSamples& seen : samples_) conclude(seen);
    return std::move(profile_);
  }

private:
  void bind(Bindings& bindings, Parameter parameter, unsigned axis, std::uint64_t value) const {
    Argument* bound = argument(item_, parameter, axis);
    bindings[bound] = {ConstantInt::get(bound->getType(), value)};
  }

  /// Pointers into one allocation share a segment.
  void bind_field(Argument& parameter) {
    Type* type = parameter.getType();
    LLVMContext& context = item_.getContext();
    Constant* bytes = ConstantDataArray::getString(context, launch_.closure);
    Constant* value =
        ConstantFoldLoadFromConst(bytes, type->isPointerTy() ? Type::getInt64Ty(context) : type,
                                  APInt(64, *field_offset(parameter)), item_.getDataLayout());
    if (!isa_and_nonnull<ConstantInt, ConstantFP>(value)) return;
    TracedValue& known = parameters_[&parameter] = {value};
    const ClosureField* field = kernel_.field(parameter);
    if (!type->isPointerTy() || !field || known.integer() == 0) return;
    const std::size_t rank = kernel_.rank_in_kind(*field);
    SampleLaunch::Array array =
        rank < launch_.arrays.size() ? launch_.arrays[rank] : SampleLaunch::Array{};
    if (array.bytes == 0) array.start = known.integer();
    const std::uint64_t segment =
        segments_.try_emplace(array.start, segments_.size() + 1).first->second;
    profile_.arrays[segment].array = array;
    known.constant = ConstantInt::get(value->getType(),
                                      (segment << segment_bits) + known.integer() - array.start);
  }

  ItemTrace trace_at(const Point& point, ItemTrace::Choice choose) const {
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

  /// Nothing if the trace does not reach the access, or if that is not to global memory.
  static std::optional<TracedValue> address_in(ItemTrace& trace, const Access& access) {
    if (trace.frequency(access.instruction->getParent()) == 0) return std::nullopt;
    const TracedValue address = trace.value(*address_of(*access.instruction));
    return segment_of(address.integer()) != 0 ? std::optional(address) : std::nullopt;
  }

  bool in_data_dependent_loop(const ItemTrace& trace, const BasicBlock* block) const {
    for (const Loop* loop = shapes_.loops.getLoopFor(block); loop; loop = loop->getParentLoop())
      if (trace.iterations(loop).is_guess) return true;
    return false;
  }

  /// Returns the accesses of this trace whose steps have not been seen often enough.
  SmallVector<AccessSamples*> note_addresses(ItemTrace& trace, double weight) {
    SmallVector<AccessSamples*> unsettled;
    for (AccessSamples& seen : samples_) {
      Access& access = seen.access;
      const std::optional<TracedValue> address = address_in(trace, access);
      if (!address) continue;
      access.addresses.push_back(address->integer());
      access.is_guess |= address->is_guess;
      access.in_data_dependent_loop |=
          in_data_dependent_loop(trace, access.instruction->getParent());
      access.executions += weight * trace.frequency(access.instruction->getParent());
      if (seen.times_compared < enough_steps) unsettled.push_back(&seen);
    }
    return unsettled;
  }

  void take_sample(unsigned sample, double weight) {
    Point point{};
    for (unsigned axis = 0; axis < axes; ++axis)
      point[axis] = hash_pair(sample, axis) % extents_[axis];
    // Each place in a group gets its fair share, so that `if (leader)` is seen.
    if (kernel_.plan.tile_is_group) {
      const std::uint64_t size = extents_[0] * extents_[1] * extents_[2];
      std::uint64_t place = size <= sample_count
                                ? sample % size
                                : sample * (size / sample_count) + sample % (size / sample_count);
      for (unsigned axis = 0; axis < 3; ++axis)
        point[axis] = std::exchange(place, place / extents_[axis]) % extents_[axis];
    }
    ItemTrace trace = trace_at(point, [&](const Loop& loop, std::uint64_t count) {
      return hash_pair(sample, axes + shapes_.rank(loop.getHeader())) % count;
    });
    for (const BasicBlock* block : shapes_.blocks()) {
      const double executions = weight * trace.frequency(block);
      profile_.executions[block] += executions;
      if (in_data_dependent_loop(trace, block))
        profile_.data_dependent_executions += executions * double(block->size());
    }
    const SmallVector<AccessSamples*> unsettled = note_addresses(trace, weight);
    if (!unsettled.empty()) compare_with_neighbours(point, trace, unsettled);
  }

  void compare_with_neighbours(const Point& point, ItemTrace& trace,
                               ArrayRef<AccessSamples*> unsettled) {
    const auto compare = [&](const Point& other, unsigned depth, auto step_of) {
      ItemTrace neighbour = trace_at(other, [&](const Loop& loop, std::uint64_t) {
        return trace.iterations(&loop).visited + (loop.getLoopDepth() == depth);
      });
      for (AccessSamples* seen : unsettled)
        if (const std::optional<TracedValue> address = address_in(neighbour, seen->access))
          step_of(*seen).add(std::uint64_t(address->integer()) -
                             address_in(trace, seen->access)->integer());
    };
    for (unsigned axis = 0; axis < axes; ++axis) {
      if (extents_[axis] == 1) continue;
      Point other = point;
      other[axis] += other[axis] + 1 < extents_[axis] ? 1 : -1;
      compare(other, 0, [&](AccessSamples& seen) -> Step& { return seen.along[axis]; });
    }

    unsigned deepest = 0;
    for (AccessSamples* seen : unsettled) {
      ++seen->times_compared;
      for (const Loop* loop = shapes_.loops.getLoopFor(seen->access.instruction->getParent()); loop;
           loop = loop->getParentLoop()) {
        if (loop->getLoopDepth() > deepest_loop) continue;
        deepest = std::max(deepest, loop->getLoopDepth());
        seen->iterations[loop->getLoopDepth() - 1] += double(trace.iterations(loop).count);
      }
    }
    for (unsigned depth = 1; depth <= deepest; ++depth)
      compare(point, depth,
              [&](AccessSamples& seen) -> Step& { return seen.by_iteration[depth - 1]; });
  }

  void conclude(AccessSamples& seen) {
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
    for (unsigned depth = 0; depth < deepest_loop && seen.iterations[depth] > 0; ++depth) {
      if (seen.by_iteration[depth].is_always_zero())
        access.distinct /= seen.iterations[depth] / seen.times_compared;
      else
        access.iteration = seen.by_iteration[depth];
    }
    access.distinct = std::max(access.distinct, 1.0);
    profile_.arrays[segment_of(access.addresses.back())].accesses.push_back(std::move(access));
  }

  const Kernel& kernel_;
  Function& item_;
  const LaneShapes shapes_;
  const SampleLaunch& launch_;
  Point extents_{};
  Bindings parameters_;
  std::map<std::uint64_t, std::uint64_t> segments_; ///< By the start of the allocation.
  std::vector<AccessSamples> samples_;
  LaunchProfile profile_;
};

} // namespace

bool Step::is_always_zero() const {
  return !seen_.empty() && all_of(seen_, [](std::int64_t bytes) { return bytes == 0; });
}

std::uint64_t Step::typical() const {
  if (seen_.empty()) return 0;
  std::vector<std::int64_t> sorted = seen_;
  std::ranges::sort(sorted, {}, magnitude);
  return magnitude(sorted[sorted.size() / 2]);
}

bool Step::is_regular() const {
  return 2 * std::size_t(std::ranges::count(seen_, typical(), magnitude)) > seen_.size();
}

LaunchProfile profile_launch(const Kernel& kernel, const SampleLaunch& launch) {
  return Profiler(kernel, launch).run();
}

} // namespace cliffless
