#include "memory/issue.hpp"

#include "jit/pointees.hpp"
#include "memory/allocations.hpp"
#include "memory/shared/shared_memory.hpp"
#include "memory/strided_transfers.hpp"
#include "os/fault_ranges.hpp"
#include "os/lifecycle.hpp"
#include "record/recorder.hpp"
#include "record/remarks.hpp"

#include <cassert>

namespace cliffless {
namespace {

using record::Activity;

record::Array array_at(const void* address, const Device& device) {
  const std::optional<AllocationExtent> extent = allocations().find(address);
  if (!extent) return {};
  record::Array array{extent->start, extent->bytes};
  if (const std::optional<Allocation> owner = allocations().owner_of(address)) {
    array.is_shared = owner->kind == MemoryKind::shared;
    const bool is_mirrored =
        (shared::is_active() && os::in_fault_range(address)) ||
        (array.is_shared && device.properties().shared_memory != SharedMemory::ours);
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

void remark_on(const LaunchSequence& sequence) {
  static auto* const remarks = new Remarks("tiles.txt");
  std::string names;
  for (const Launch& launch : sequence.launches)
    names.append(names.empty()                          ? ""
                 : &launch == &sequence.launches.back() ? " and "
                                                        : ", ")
        .append(launch.image->name);
  remarks->add("the kernels " + names +
               " ran tile by tile, so that their data stayed in the cache");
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

/// Tells the recorder of an operation that is about to enter a stream. Needs record::is_on().
record::Command record_operation(Operation& operation, const PooledStream& stream) {
  if (auto* launch = std::get_if<Launch>(&operation)) return record_launch(*launch, stream);
  if (const auto* copy = std::get_if<Copy>(&operation)) return record_copy(*copy, stream);
  if (const auto* fill = std::get_if<Fill>(&operation))
    return {Activity::fill, stream.device(), stream.device_stream(), fill->to.box.bytes(), nullptr};
  return {};
}

/// Walks a box's bytes in the longest contiguous runs.
class Cursor {
public:
  explicit Cursor(const Operand& operand)
      : first_(static_cast<std::byte*>(const_cast<void*>(operand.address))),
        box_(coalesced(operand.box)) {}

  std::size_t run_bytes(std::size_t position) const {
    return box_.row_bytes - position % box_.row_bytes;
  }

  std::byte* at(std::size_t position) const {
    const std::size_t row = position / box_.row_bytes;
    return first_ + row / box_.rows * box_.plane_pitch + row % box_.rows * box_.row_pitch +
           position % box_.row_bytes;
  }

private:
  std::byte* first_;
  Box box_;
};

class Issuer {
public:
  Issuer(PooledStream& stream, Profile* profile, const record::Command& recorded)
      : pooled_(stream), stream_(stream.device_stream()), profile_(profile), recorded_(recorded) {
    // A device that shares the host's memory faults on shared memory as the host does.
    if (shared::is_active() && !stream.device().properties().shares_host_memory)
      shared_.emplace(stream.device(), stream_);
  }

  Ticket issue_all(std::span<Operation> steps) {
    Ticket ticket{};
    for (Operation& step : steps) {
      is_first_step_ = &step == &steps.front();
      is_last_step_ = &step == &steps.back();
      ticket = std::visit(*this, step);
    }
    return ticket;
  }

  Ticket operator()(const Marker&) { return stream_.copy(nullptr, nullptr, 0, timing(true, true)); }

  Ticket operator()(const Prefetch& prefetch) {
    if (shared_) shared_->prefetch(prefetch.address, prefetch.bytes);
    return (*this)(Marker{});
  }

  Ticket operator()(Launch& launch) {
    if (shared_)
      return shared_->launch(*launch.executable, launch.closure.span(), launch.geometry,
                             timing(true, true), signature_of(*launch.image), allocations());
    return stream_.launch(*launch.executable, launch.closure.span(), launch.geometry,
                          timing(true, true));
  }

  /// Only a device that shares the host's memory has these.
  Ticket operator()(LaunchSequence& sequence) {
    assert(!shared_ && !profile_ && "a sequence has neither transfers nor a profile");
    if (Remarks::have_readers()) remark_on(sequence);
    std::vector<SequencedLaunch> launches;
    launches.reserve(sequence.launches.size());
    for (Launch& launch : sequence.launches)
      launches.push_back({launch.executable, launch.closure.span(), launch.geometry,
                          record::is_on() ? record_launch(launch, pooled_).first_part() : nullptr});
    return stream_.launch_sequence(std::move(launches), sequence.schedule);
  }

  Ticket operator()(const Copy& copy) {
    const Cursor to(copy.to), from(copy.from);
    return in_runs(
        copy.from.box.bytes(),
        [&](std::size_t position) {
          const std::size_t bytes = std::min(to.run_bytes(position), from.run_bytes(position));
          return shared_ ? shared_->bytes_in_one_place(from.at(position), bytes) : bytes;
        },
        [&](std::size_t position, std::size_t bytes, const std::shared_ptr<Timing>& timing) {
          if (shared_) return shared_->copy(to.at(position), from.at(position), bytes, timing);
          return stream_.copy(to.at(position), from.at(position), bytes, timing);
        });
  }

  Ticket operator()(Fill& fill) {
    const Cursor to(fill.to);
    const std::span<const std::byte> pattern = fill.pattern.span();
    return in_runs(
        fill.to.box.bytes(), [&](std::size_t position) { return to.run_bytes(position); },
        [&](std::size_t position, std::size_t bytes, const std::shared_ptr<Timing>& timing) {
          const std::size_t count = bytes / pattern.size();
          if (shared_) return shared_->fill(to.at(position), pattern, count, timing);
          return stream_.fill(to.at(position), pattern, count, timing);
        });
  }

  /// Its calls to the driver bring shared memory to the device, as any others do.
  Ticket operator()(const NativeCommand& command) {
    shared_.reset();
    if (profile_) stream_.copy(nullptr, nullptr, 0, timing(true, false));
    stream_.with_native_context([&] { command.enqueue(pooled_); });
    return stream_.copy(nullptr, nullptr, 0, timing(false, true));
  }

  Ticket operator()(const HostTask&) {
    assert(false && "a host task cannot be put in a stream");
    return {};
  }

private:
  template <typename Measure, typename Put>
  Ticket in_runs(std::size_t total, Measure run_bytes, Put put) {
    if (total == 0) return (*this)(Marker{});
    Ticket ticket{};
    for (std::size_t position = 0; position < total;) {
      const std::size_t bytes = run_bytes(position);
      ticket = put(position, bytes, timing(position == 0, position + bytes == total));
      position += bytes;
    }
    return ticket;
  }

  std::shared_ptr<Timing> timing(bool is_first, bool is_last) {
    if (is_first && is_first_step_)
      return recorded_.first_part(profile_ ? profile_->first_part : nullptr);
    if (!is_last || !is_last_step_) return nullptr;
    return recorded_.last_part(profile_ ? profile_->last_part = std::make_shared<Timing>()
                                        : nullptr);
  }

  PooledStream& pooled_;
  Stream& stream_;
  Profile* profile_;
  const record::Command& recorded_;
  std::optional<shared::Commands> shared_;
  bool is_first_step_ = true, is_last_step_ = true;
};

} // namespace

Ticket put_in_stream(Operation& operation, PooledStream& stream, Profile* profile) {
  StridedTransfer strided(operation, stream);
  const record::Command recorded =
      record::is_on() ? record_operation(operation, stream) : record::Command();
  const Ticket ticket =
      Issuer(stream, profile, recorded)
          .issue_all(strided.steps.empty() ? std::span(&operation, 1) : std::span(strided.steps));
  stream.note_ticket(ticket);
  return ticket;
}

} // namespace cliffless
