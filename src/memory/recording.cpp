#include "memory/recording.hpp"

#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/shared/shared_memory.hpp"
#include "os/fault_ranges.hpp"

namespace cliffless {
namespace {

using record::Activity;

record::Array array_at(const void* address, const Device& device) {
  const std::optional<AllocationExtent> extent = allocations().find(address);
  if (!extent) return {};
  record::Array array{extent->start, extent->bytes};
  if (const std::optional<Allocation> owner = allocations().owner_of(address)) {
    array.is_shared = owner->kind == MemoryKind::shared;
    const bool is_mirrored = shared::is_active() && os::in_fault_range(address);
    array.is_remote = !device.properties().shares_host_memory &&
                      owner->kind != MemoryKind::device && !is_mirrored;
  }
  return array;
}

void sample(record::Variant& variant, Launch& launch, const Device& device) {
  const std::span<const std::byte> closure = launch.closure.span();
  std::vector<record::Array> arrays;
  const Signature& signature = signature_of(*launch.image);
  Pointees pointees(signature.addresses, closure, launch.geometry, allocations());
  for (const ClosureField& field : signature.fields) {
    if (field.kind != ClosureField::Kind::pointer) continue;
    const std::optional<AllocationExtent> pointee = pointees.of(field.offset);
    const std::uintptr_t address = pointee ? pointee->start : pointees.value_of(field.offset);
    arrays.push_back(array_at(pointer_to(address), device));
  }
  record::keep_sample(variant, closure, launch.geometry, arrays);
}

record::Command record_launch(Launch& launch, const PooledStream& stream) {
  if (const std::optional<Launch::InternalLaunch>& internal = launch.internal)
    return {internal->activity, stream.device(), stream.device_stream(), internal->memory.size(),
            internal->memory.data()};
  record::Variant* variant = launch.executable->recorded;
  if (!variant) return {};
  const auto& [x, y, z] = launch.geometry.global;
  if (record::wants_sample(*variant, x * y * z)) sample(*variant, launch, stream.device());
  return {*variant, stream.device_stream(), x * y * z};
}

struct CopyEnd {
  CopyEnd(const Operand& operand, const Device& device) {
    const std::optional<Allocation> owner = allocations().owner_of(operand.address);
    is_replica = owner && owner->context == ContextId{} && !operand.binding;
    is_for_device = operand.binding || (owner && owner->kind != MemoryKind::host) ||
                    (is_replica && device.properties().shares_host_memory);
  }

  bool is_replica, is_for_device;
};

record::Command record_copy(const Copy& copy, const PooledStream& stream) {
  const CopyEnd to(copy.to, stream.device()), from(copy.from, stream.device());
  Activity activity = Activity::copy_within;
  if (to.is_replica || from.is_replica)
    activity = to.is_for_device ? Activity::buffer_in : Activity::buffer_out;
  else if (to.is_for_device != from.is_for_device)
    activity = to.is_for_device ? Activity::copy_in : Activity::copy_out;
  const void* on_host = to.is_for_device ? copy.from.address : copy.to.address;
  return {activity, stream.device(), stream.device_stream(), copy.from.box.bytes(), on_host};
}

} // namespace

record::Command record_operation(Operation& operation, const PooledStream& stream) {
  if (auto* launch = std::get_if<Launch>(&operation)) return record_launch(*launch, stream);
  if (const auto* copy = std::get_if<Copy>(&operation)) return record_copy(*copy, stream);
  if (const auto* fill = std::get_if<Fill>(&operation))
    return {Activity::fill, stream.device(), stream.device_stream(), fill->to.box.bytes(), nullptr};
  return {};
}

} // namespace cliffless
