#include "memory/footprints.hpp"

#include "jit/pointees.hpp"
#include "memory/allocations.hpp"

namespace cliffless {
namespace {

Footprint footprint_of_launch(Launch& launch, Precision precision) {
  const Signature& signature = signature_of(*launch.image);
  if (signature.reach.is_unbounded) return {{all_addresses, true}};
  Pointees pointees(signature.addresses, launch.closure.span(), launch.geometry, allocations());
  Footprint footprint;
  for (const Reach::Pointer& pointer : signature.reach.pointers) {
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    AddressRange bytes = pointee ? pointee->range() : all_addresses;
    if ((precision == Precision::bytes || !pointee) && !pointer.in_reduction)
      bytes = bytes.within(pointees.bytes_through(pointer.offset));
    footprint.push_back({bytes, pointer.written});
  }
  return footprint;
}

Footprint footprint_of_captures(std::span<const std::byte> captures) {
  Footprint footprint;
  for (; captures.size() >= sizeof(void*); captures = captures.subspan(sizeof(void*))) {
    const void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), captures.data(), sizeof pointer);
    if (const std::optional<AllocationExtent> allocation = allocations().find(pointer))
      footprint.push_back({allocation->range(), true});
  }
  return footprint;
}

} // namespace

Footprint footprint_of(Operation& operation, Precision precision) {
  if (auto* launch = std::get_if<Launch>(&operation))
    return footprint_of_launch(*launch, precision);
  if (auto* sequence = std::get_if<LaunchSequence>(&operation)) {
    Footprint footprint;
    for (Launch& launch : sequence->launches)
      footprint.append(footprint_of_launch(launch, precision));
    return footprint;
  }
  if (const auto* copy = std::get_if<Copy>(&operation))
    return {{extent_of(copy->to), true}, {extent_of(copy->from), false}};
  if (const auto* fill = std::get_if<Fill>(&operation)) return {{extent_of(fill->to), true}};
  if (const auto* prefetch = std::get_if<Prefetch>(&operation))
    return {{AddressRange::of(prefetch->address, prefetch->bytes), false}};
  if (std::holds_alternative<NativeCommand>(operation)) return {{all_addresses, true}};
  if (const auto* task = std::get_if<HostTask>(&operation))
    return footprint_of_captures(task->captures);
  return {};
}

bool replaces(Launch& launch, AddressRange bytes) {
  const Signature& signature = signature_of(*launch.image);
  if (signature.reach.is_unbounded) return false;
  const Addresses& addresses = signature.addresses;
  const LaunchValues values{launch.closure.span(), launch.geometry};
  Pointees pointees(addresses, values.closure, launch.geometry, allocations());
  const auto may_read = [&](const Reach::Pointer& pointer) {
    if (!pointer.read && !pointer.in_reduction) return false;
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    return !pointee || pointee->range().overlaps(bytes);
  };
  return std::ranges::none_of(signature.reach.pointers, may_read) &&
         std::ranges::any_of(addresses.accesses, [&](const Addresses::Access& access) {
           return overwritten_by(access, addresses.formulas, values).within(bytes) == bytes;
         });
}

} // namespace cliffless
