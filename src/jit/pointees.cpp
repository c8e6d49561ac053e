#include "jit/pointees.hpp"

#include <algorithm>

namespace cliffless {
namespace {

using Access = Addresses::Access;

constexpr Interval any_address{0, INT64_MAX};

/// The hashes of launches whose pointers all led to the allocations that they were in.
constinit std::array<std::atomic<std::uint64_t>, 1024> plain_launches{};

/// One term of a hash, which is the sum of its terms, so that none waits for another.
std::uint64_t hash_term(std::uint64_t position, std::uint64_t a, std::uint64_t b) {
  const unsigned __int128 left = a ^ (position + 1) * 0x9e3779b97f4a7c15;
  const unsigned __int128 product = left * (b ^ (position + 1) * 0xc2b2ae3d27d4eb4f);
  return product >> 64 ^ product;
}

std::uint64_t hash_of(const Addresses& addresses, std::span<const Formula::Index> inputs,
                      const LaunchValues& launch, std::uint64_t generation) {
  std::uint64_t hash = hash_term(3, reinterpret_cast<std::uintptr_t>(&addresses), generation);
  for (unsigned axis = 0; axis < 3; ++axis)
    hash += hash_term(axis, launch.geometry.global[axis], launch.geometry.local[axis]);
  for (const Formula::Index input : inputs) {
    const Formula& field = addresses.formulas[input];
    const std::uint64_t value = launch.field(field.immediate, field.bits);
    hash += hash_term(4 + input, value, value);
  }
  return hash;
}

bool holds(const AllocationExtent& allocation, Interval addresses) {
  return allocation.contains(addresses.least) && allocation.contains(addresses.greatest);
}

bool overlaps(const AllocationExtent& allocation, Interval addresses) {
  return allocation.contains(addresses.least) ||
         allocation.start - addresses.least <= std::uint64_t(addresses.greatest - addresses.least);
}

/// Where the accesses may start.
Interval starts_of(const Access& access, std::span<const Interval> bounds) {
  Interval starts = bounds[access.address];
  if (starts.empty()) return starts;
  if (__builtin_add_overflow(starts.least, access.least, &starts.least) ||
      __builtin_add_overflow(starts.greatest, access.greatest, &starts.greatest))
    return any_address;
  return {std::max<std::int64_t>(starts.least, 0), starts.greatest};
}

} // namespace

AddressRange bytes_of(const Access& access, std::span<const Interval> bounds) {
  const Interval starts = starts_of(access, bounds);
  if (starts.empty()) return {};
  return {Address(starts.least), access.most_bytes == UINT32_MAX
                                     ? all_addresses.end
                                     : Address(starts.greatest) + access.most_bytes};
}

Pointees::Pointees(const Addresses& addresses, std::span<const std::byte> closure,
                   const Geometry& geometry, const AllocationFinder& allocations)
    : addresses_(addresses), launch_{closure, geometry}, allocations_(allocations) {
  if (!addresses.inputs) {
    is_plain_ = all_stay_in_their_allocations();
    return;
  }
  const std::uint64_t hash =
      hash_of(addresses, *addresses.inputs, launch_, allocations.generation());
  std::atomic<std::uint64_t>& known = plain_launches[hash % plain_launches.size()];
  if (known.load(std::memory_order_relaxed) == hash) return;
  is_plain_ = all_stay_in_their_allocations();
  if (is_plain_) known.store(hash, std::memory_order_relaxed);
}

bool Pointees::all_stay_in_their_allocations() {
  take_samples();
  const std::span<const Access> accesses = addresses_.accesses;
  for (auto next = accesses.begin(); next != accesses.end();) {
    const std::uint32_t pointer = next->pointer;
    const std::optional<AllocationExtent> own = allocation_of(value_of(pointer));
    if (!own) return false;
    const bool trusts_samples = seems_unshifted(pointer, *own);
    for (; next != accesses.end() && next->pointer == pointer; ++next)
      if (samples_[next->condition] != 0 && !stays_in(*next, *own, trusts_samples)) return false;
  }
  return true;
}

std::optional<AllocationExtent> Pointees::resolve(std::uint32_t pointer) {
  const std::optional<AllocationExtent> own = allocation_of(value_of(pointer));
  const bool trusts_samples = own && seems_unshifted(pointer, *own);
  const auto target_of = [&](const Access& access) -> std::optional<AllocationExtent> {
    if (own && stays_in(access, *own, trusts_samples)) return own;
    const Interval bounds = starts_of(access, this->bounds());
    if (const auto first = allocation_of(bounds.least); first && holds(*first, bounds))
      return first;
    // A pointer that is in no allocation may well be for memory that is not SYCL's.
    if (!own) return std::nullopt;
    const bool may_stay = own->start == 0 || overlaps(*own, bounds);
    if (trusts_samples && may_stay && samples_avoid_others(access, *own)) return own;
    return only_allocation_in(bounds);
  };

  std::optional<AllocationExtent> found;
  for (const Access& access : accesses_through(pointer)) {
    if (samples_[access.condition] == 0 || starts_of(access, bounds()).empty()) continue;
    const std::optional<AllocationExtent> target = target_of(access);
    if (!target || (found && found != target)) return std::nullopt;
    found = target;
  }
  return found ? found : own;
}

/// Bounds seldom confine an index from memory. But a shift all but never ends exactly on the start
/// of another allocation, so a pointer that is there only needs samples that agree.
bool Pointees::seems_unshifted(std::uint32_t pointer, const AllocationExtent& own) const {
  return own.start == value_of(pointer) &&
         (saw_shared_values_ ||
          !std::ranges::all_of(accesses_through(pointer), &Access::has_loaded_offset));
}

bool Pointees::stays_in(const Access& access, const AllocationExtent& own, bool trusts_samples) {
  const std::uintptr_t sample = samples_[access.address];
  if (trusts_samples && own.contains(sample + access.least) &&
      own.contains(sample + access.greatest))
    return true;
  const Interval bounds = starts_of(access, this->bounds());
  return bounds.empty() || holds(own, bounds);
}

void Pointees::take_samples() {
  if (!samples_.empty()) return;
  samples_.resize_for_overwrite(addresses_.formulas.size());
  saw_shared_values_ = evaluate_samples(addresses_.formulas, launch_, allocations_, samples_);
}

bool Pointees::wraps_around(std::uint32_t pointer) {
  using enum Formula::Operation;
  take_samples();
  std::vector<bool> is_part(addresses_.formulas.size());
  for (const Access& access : accesses_through(pointer)) is_part[access.address] = true;
  for (std::size_t i = is_part.size(); i-- > 0;) {
    const auto& [operation, bits, operands, immediate] = addresses_.formulas[i];
    if (!is_part[i] || bits != 64) continue;
    const __int128 a = samples_[operands[0]], b = samples_[operands[1]];
    std::span<const Formula::Index> parts(operands.data(), operand_count(operation));
    switch (operation) {
    case add:
    case sub:
    case mul:
    case shl:
      if (samples_[i] != (operation == add   ? a + b
                          : operation == sub ? a - b
                          : operation == mul ? a * b
                                             : a << (b & 63)))
        return true;
      break;
    case any:
    case select:
    case either:
    case progression: break;
    case limit:
    case limit_low: parts = parts.first(1); break;
    default: continue;
    }
    for (const Formula::Index part : parts) is_part[part] = true;
  }
  return false;
}

AddressRange Pointees::bytes_through(std::uint32_t pointer) {
  if (accesses_through(pointer).empty()) return all_addresses;
  AddressRange bytes{all_addresses.end, 0};
  for (const Access& access : accesses_through(pointer))
    if (const AddressRange part = bytes_of(access); !part.empty())
      bytes = {std::min(bytes.begin, part.begin), std::max(bytes.end, part.end)};
  return bytes;
}

std::span<const Interval> Pointees::bounds() {
  if (bounds_.empty()) {
    bounds_.resize_for_overwrite(addresses_.formulas.size());
    evaluate_bounds(addresses_.formulas, launch_, bounds_);
  }
  return bounds_;
}

std::span<const Access> Pointees::accesses_through(std::uint32_t pointer) const {
  return std::ranges::equal_range(addresses_.accesses, pointer, {}, &Access::pointer);
}

std::optional<AllocationExtent> Pointees::only_allocation_in(Interval addresses) const {
  const std::optional<AllocationExtent> first = allocations_.first_from(addresses.least);
  if (!first || !overlaps(*first, addresses)) return std::nullopt;
  const std::optional<AllocationExtent> next = allocations_.first_from(first->start + first->bytes);
  return next && overlaps(*next, addresses) ? std::nullopt : first;
}

/// Whether each is in `own`, or near it and in no allocation.
bool Pointees::samples_avoid_others(const Access& access, const AllocationExtent& own) const {
  constexpr std::uint64_t near = std::uint64_t{1} << 32;
  return std::ranges::all_of(std::array{access.least, access.greatest},
                             [&](std::uint64_t distance) {
                               const std::uintptr_t sample = samples_[access.address] + distance;
                               const std::optional<AllocationExtent> hit = allocation_of(sample);
                               return (!hit || hit == own || !hit->contains(sample)) &&
                                      sample - own.start + near < own.bytes + 2 * near;
                             });
}

} // namespace cliffless
