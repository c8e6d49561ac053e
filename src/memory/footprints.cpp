#include "memory/footprints.hpp"

#include "jit/pointees.hpp"
#include "memory/allocations.hpp"

namespace cliffless {
namespace {

AddressRange bytes_of(const AllocationExtent& allocation) {
  return {allocation.start, allocation.start + allocation.bytes};
}

Footprint footprint_of_launch(Launch& launch, Precision precision) {
  const Signature& signature = signature_of(*launch.image);
  if (signature.reach.is_unbounded) return {{all_addresses, true}};
  Pointees pointees(signature.addresses, launch.closure.span(), launch.geometry, allocations());
  Footprint footprint;
  for (const Reach::Pointer& pointer : signature.reach.pointers) {
    const std::optional<AllocationExtent> pointee = pointees.of(pointer.offset);
    AddressRange bytes = pointee ? bytes_of(*pointee) : all_addresses;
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
      footprint.push_back({bytes_of(*allocation), true});
  }
  return footprint;
}

} // namespace

Footprint footprint_of(Operation& operation, Precision precision) {
  if (auto* launch = std::get_if<Launch>(&operation))
    return footprint_of_launch(*launch, precision);
  if (const auto* copy = std::get_if<Copy>(&operation))
    return {{extent_of(copy->to), true}, {extent_of(copy->from), false}};
  if (const auto* fill = std::get_if<Fill>(&operation)) return {{extent_of(fill->to), true}};
  if (const auto* prefetch = std::get_if<Prefetch>(&operation))
    return {{AddressRange::of(prefetch->address, prefetch->bytes), false}};
  if (const auto* task = std::get_if<HostTask>(&operation))
    return footprint_of_captures(task->captures);
  return {};
}

bool has_unknown_operand(const Operation& operation) {
  const auto is_unknown = [](const Operand& operand) {
    return !operand.binding && !allocations().owner_of(operand.address);
  };
  if (const auto* copy = std::get_if<Copy>(&operation))
    return is_unknown(copy->to) || is_unknown(copy->from);
  const auto* fill = std::get_if<Fill>(&operation);
  return fill && is_unknown(fill->to);
}

} // namespace cliffless
