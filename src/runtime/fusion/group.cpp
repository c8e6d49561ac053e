// The fused kernel's range is the least that holds the range of each part. Where some part has
// several dimensions, those that have one take the linear id. Every pair of parts must then depend
// on each other only within work-items: see jit/dependence.cpp.
#include "runtime/fusion/group.hpp"

#include "devices/common.hpp"
#include "jit/box_kernels.hpp"
#include "memory/allocations.hpp"
#include "memory/footprints.hpp"
#include "support/settings.hpp"

#include <llvm/ADT/STLExtras.h>

namespace cliffless::fusion {
namespace {

/// Every device takes a parameter of this size, or else passes it by address.
constexpr std::size_t most_closure_bytes = 3 * kibibyte;
constexpr std::uint64_t greatest_item_cost = 1 << 14;
/// Fusion may cost registers or lanes, so it must save this share of a part's time, or of the rest.
constexpr double least_saving = 0.1;
/// A closure's type may be aligned to this, which matters only where it is read in place.
constexpr std::size_t closure_alignment = 64;
/// An item's cost counts each instruction of a loop 256 times.
constexpr std::uint32_t least_cost_of_loop = 512;
constexpr std::size_t largest_flag = 64;

bool is_linear(const Part& part, const Geometry& range) {
  return part.has_one_dimension() && items_of(range) != range.global[0];
}

Placement placement_of(const Part& part, const Geometry& range) {
  const bool is_whole = part.items() == items_of(range);
  if (is_linear(part, range)) return is_whole ? Placement::linear : Placement::linear_prefix;
  return is_whole ? Placement::whole : Placement::corner;
}

Geometry range_around(std::span<const Part* const> parts) {
  const bool has_one_dimension = std::ranges::all_of(parts, &Part::has_one_dimension);
  Geometry range;
  for (const Part* part : parts)
    if (part->has_one_dimension() == has_one_dimension)
      for (unsigned axis = 0; axis < 3; ++axis)
        range.global[axis] = std::max(range.global[axis], part->geometry.global[axis]);
  return range;
}

/// Calls `action` with the accesses of two parts, in terms of the same ids.
auto with_same_ids(const Part& a, const Part& b, const Geometry& range, const auto& action) {
  if (is_linear(a, range) == is_linear(b, range)) return action(a.accesses, b.accesses);
  return is_linear(a, range) ? action(linearized(a.accesses, range), b.accesses)
                             : action(a.accesses, linearized(b.accesses, range));
}

/// A program may poll a flag in place of a wait, and need not set that with an atomic store. Any
/// memory of the host's may hold such flags, and a few bytes of shared memory.
bool may_signal(const ItemAccess& access) {
  if (!access.writes || access.is_reduction) return false;
  const std::optional<Allocation> owner = allocations().owner_of(access.bytes.data());
  if (!owner) return !allocations().find(access.bytes.data());
  if (owner->kind == MemoryKind::shared) return access.bytes.size() <= largest_flag;
  return owner->kind == MemoryKind::host && owner->context != ContextId{};
}

Part part_of(KernelImage& image, std::span<const std::byte> closure, const Geometry& geometry) {
  const Signature& signature = signature_of(image);
  Part part{
      &lasting_image(image), &signature, image.name, {closure.begin(), closure.end()}, geometry};
  if (!signature.reach.is_unbounded)
    part.accesses = item_accesses(signature, closure, geometry, allocations());
  part.obstacle = signature.fusion.obstacle;
  part.may_signal = std::ranges::any_of(part.accesses, may_signal);
  return part;
}

/// How far apart the first of these parts that touches some memory has its work-items there.
std::uint64_t element_bytes_in(const Footprint& memory, std::span<const Part> parts) {
  for (const Part& part : parts)
    for (const ItemAccess& access : part.accesses)
      for (const MemoryUse& use : memory)
        if (access.pattern && access.pattern->steps[0] > 0 && access.bytes.overlaps(use.bytes))
          return access.pattern->steps[0];
  return 0;
}

} // namespace

std::vector<Part> Part::all_of(std::span<Operation> operations) {
  std::vector<Part> parts(operations.size());
  for (auto [part, operation] : llvm::zip_equal(parts, operations))
    if (auto* launch = std::get_if<Launch>(&operation)) {
      part = part_of(*launch->image, launch->closure.span(), launch->geometry);
      const LaunchPlan& plan = launch->executable->plan;
      part.item_cost = plan.item_cost;
      part.may_run_long = plan.may_run_long;
      const bool is_unrolled = plan.item_cost < least_cost_of_loop && plan.space[0] == 0;
      if (part.obstacle == FusionObstacle::loop && is_unrolled)
        part.obstacle = FusionObstacle::none;
    }
  for (auto [part, operation] : llvm::zip_equal(parts, operations))
    if (!part.image) {
      const TransferKernel transfer(
          operation, element_bytes_in(footprint_of(operation, Precision::bytes), parts));
      const BoxClosure closure = transfer.closure_for(operation);
      part = part_of(image_of(transfer.kernel),
                     std::as_bytes(std::span(&closure, 1)).first(transfer.closure_size()),
                     transfer.geometry);
      part.name = transfer.kernel.fills ? "a fill" : "a copy";
      part.transfer = transfer;
      part.item_cost = 4;
    }
  return parts;
}

std::uint64_t Part::items() const { return items_of(geometry); }

Group::Group(const Part& first, const Device& device)
    : rates_(rates_of(device)), parts_{&first}, range_(range_around(parts_)),
      nanoseconds_(nanoseconds_of(first)) {}

Group::Rates Group::rates_of(const Device& device) {
  const double units = std::max(device.properties().compute_units, 1U);
  if (device.target().model == TargetDescription::Model::simt)
    return {3000, 15 * units, 100 * units};
  return {300, 15 * std::min(units, 8.0), 20 * units};
}

double Group::nanoseconds_of(const Part& part) const {
  return rates_.launch_ns +
         std::max(double(touched_bytes(part.accesses)) / rates_.bytes_per_ns,
                  double(part.items()) * part.item_cost / rates_.instructions_per_ns);
}

std::optional<Refusal> Group::check_limits(const Part& part, const Geometry& range) const {
  std::size_t closure_bytes = 0, reducing = 0;
  double item_cost = 0, work = 0;
  for (const Part* member : llvm::concat<const Part* const>(parts_, std::array{&part})) {
    if (member->obstacle != FusionObstacle::none) return Refusal::obstacle;
    if (member->items() > items_of(range)) return Refusal::ranges;
    closure_bytes += member->closure.size() + sizeof(FusedPart::Extents) / 2;
    reducing += member->signature->fusion.has_reductions;
    item_cost += member->item_cost;
    work += double(member->items()) * member->item_cost;
  }
  if (reducing > 1) return Refusal::reductions;
  if (closure_bytes > most_closure_bytes || item_cost > greatest_item_cost) return Refusal::size;
  const double idle_work = double(items_of(range)) * item_cost - work;
  if (idle_work > work + double(size()) * rates_.launch_ns * rates_.instructions_per_ns)
    return Refusal::ranges;
  return std::nullopt;
}

/// Another range gives the linear parts other ids, so the earlier pairs are then checked again.
std::optional<Refusal> Group::check_dependences(const Part& part, const Geometry& range) const {
  const bool is_new_range = !std::ranges::equal(range.global, range_.global);
  for (std::size_t later = is_new_range ? 1 : size(); later <= size(); ++later)
    for (const Part* earlier : std::span(parts_).first(later))
      switch (with_same_ids(*earlier, later < size() ? *parts_[later] : part, range,
                            dependence_between)) {
      case Dependence::within_items: break;
      case Dependence::across_items: return Refusal::shifted_index;
      case Dependence::unknown: return Refusal::unknown_index;
      }
  return std::nullopt;
}

std::optional<Refusal> Group::add(const Part& part) {
  parts_.push_back(&part);
  const Geometry range = range_around(parts_);
  parts_.pop_back();
  if (const auto refusal = check_limits(part, range)) return refusal;
  if (part.may_signal) return Refusal::signal;
  if (const auto refusal = check_dependences(part, range)) return refusal;

  ItemAccesses earlier;
  const auto in_range = [&](const Part& member) {
    return is_linear(member, range) ? linearized(member.accesses, range) : member.accesses;
  };
  for (const Part* member : parts_) earlier.append(in_range(*member));
  const std::uint64_t reused = reused_bytes(earlier, in_range(part));
  const double alone_ns = nanoseconds_of(part);
  const double saving_ns = rates_.launch_ns + double(reused) / rates_.bytes_per_ns;
  // Apart, long kernels that share nothing may run side by side.
  const bool may_overlap = reused == 0 && (part.may_run_long || parts_.back()->may_run_long);
  if (settings().passes != PassPolicy::eager &&
      (may_overlap || saving_ns < least_saving * std::min(alone_ns, nanoseconds_)))
    return Refusal::no_gain;

  parts_.push_back(&part);
  range_ = range;
  nanoseconds_ += alone_ns;
  saving_ns_ += saving_ns;
  return std::nullopt;
}

FusedKernel* Group::kernel() const {
  std::vector<FusedPart> layout;
  llvm::SmallVector<KernelImage*, 8> images;
  std::size_t end = 0;
  for (const Part* part : parts_)
    if (part->signature->fusion.has_reductions) end = part->closure.size();
  const auto reserve = [&](std::size_t bytes, std::size_t alignment) {
    end = round_up(end, alignment) + bytes;
    return std::uint32_t(end - bytes);
  };

  std::vector<EqualPointers> equal;
  std::map<Address, std::uint32_t> first_offsets;
  for (const Part* part : parts_) {
    const FusionTraits& traits = part->signature->fusion;
    FusedPart& fused = layout.emplace_back(&prepared_kernel_of(*part->image), part->name,
                                           placement_of(*part, range_));
    images.push_back(part->image);
    fused.closure_size = part->closure.size();
    if (!traits.has_reductions)
      fused.closure = reserve(fused.closure_size, traits.indexes_closure ? closure_alignment : 8);
    if (fused.needs_extents()) fused.extents = reserve(sizeof(FusedPart::Extents), 8);

    const LaunchValues values{part->closure, part->geometry};
    for (const Reach::Pointer& pointer : part->signature->reach.pointers) {
      const Address value = values.field(pointer.offset, 64);
      const std::uint32_t offset = fused.closure + pointer.offset;
      if (pointer.in_reduction || value == 0) continue;
      if (const auto [first, is_new] = first_offsets.try_emplace(value, offset); !is_new)
        equal.push_back({offset, first->second});
    }
  }
  return FusedKernel::of(images, std::move(layout), std::move(equal));
}

} // namespace cliffless::fusion
