#include "runtime/submission/command_group.hpp"

#include "jit/debug/debug.hpp"
#include "memory/footprints.hpp"
#include "memory/objects/objects.hpp"
#include "memory/shared/shared_memory.hpp"
#include "runtime/fusion/window.hpp"
#include "runtime/submission/host_mutex_section.hpp"
#include "support/settings.hpp"

#include <sycl/buffer.hpp>

namespace cliffless {
namespace {

using sycl::errc;
using UsedBy = AccessRequest::UsedBy;

/// Programs view local memory as wider types than they declare.
constexpr std::size_t least_local_alignment = 16;
constexpr std::size_t greatest_local_alignment = 128;
/// A thread that has this many commands lined up behind compilations waits for them.
constexpr std::uint32_t longest_backlog = 1024;

/// The Khronos suite uses a `context_bound` buffer from another context of the same device, so only
/// the device counts.
void check_usable(const Buffer& buffer, UsedBy used_by, const Device& device) {
  using Bound = sycl::property::buffer::context_bound;
  if (buffer.properties.has_property<Bound>()) {
    const sycl::context bound = buffer.properties.get_property<Bound>().get_context();
    if (std::ranges::count(sycl::detail::Internals::state(bound)->devices, &device) == 0)
      throw sycl::exception(errc::invalid,
                            "the buffer is bound to another context, without the queue's device");
  }
  if (used_by == UsedBy::device && buffer.offset % sub_buffer_alignment != 0)
    throw sycl::exception(errc::invalid,
                          "the sub-buffer starts at byte " + std::to_string(buffer.offset) +
                              ", which is no multiple of the device's mem_base_addr_align, " +
                              std::to_string(sub_buffer_alignment) + " bytes");
}

/// Those of a copy or a fill that the program gave as pointers. The others are null.
std::array<const void*, 2> pointer_operands_of(const Operation& operation) {
  const auto pointer = [](const Operand& given) { return given.binding ? nullptr : given.address; };
  if (const auto* copy = std::get_if<Copy>(&operation))
    return {pointer(copy->to), pointer(copy->from)};
  const auto* fill = std::get_if<Fill>(&operation);
  return {fill ? pointer(fill->to) : nullptr};
}

bool is_unknown(const void* address) { return address && !allocations().owner_of(address); }

void* first_element(const Replica& replica, const Buffer& buffer, const AccessorState& accessor) {
  return replica.address ? replica.address + buffer.offset + accessor.request.offset : nullptr;
}

} // namespace

void CommandGroup::claim_operation() {
  if (std::exchange(has_operation_, true))
    throw sycl::exception(
        errc::invalid, "a command group can have only one kernel, host task or memory operation");
}

CommandGroup::Requirement& CommandGroup::add_requirement(AccessorState& accessor) {
  std::shared_ptr<Buffer> buffer = accessor.buffer.lock();
  if (!buffer) throw sycl::exception(errc::invalid, "the accessor's buffer has been destroyed");
  check_usable(*buffer, accessor.request.used_by, device());
  const BufferUse use = buffer->use(accessor.request.writes, accessor.discards);
  return requirements_.emplace_back(share(accessor), std::move(buffer), use, accessor.address);
}

void CommandGroup::require_new(AccessorState& accessor) {
  Requirement& requirement = add_requirement(accessor);
  const std::lock_guard lock(buffer_graph_mutex);
  Device* accessing = accessor.request.used_by == UsedBy::device ? &device() : nullptr;
  const Replica& likely =
      requirement.buffer->storage->replica_for(accessing, accessor.request.writes);
  accessor.address = requirement.address = first_element(likely, *requirement.buffer, accessor);
}

CommandGroup::Requirement* CommandGroup::require(Binding* binding) {
  if (!binding) return nullptr;
  for (Requirement& requirement : requirements_)
    if (requirement.accessor.get() == binding) return &requirement;
  return &add_requirement(static_cast<AccessorState&>(*binding));
}

void CommandGroup::overwrite(Binding* binding) {
  if (Requirement* target = require(binding); target && target->accessor->request.whole)
    target->use.discards = true;
}

GraphNotes& CommandGroup::notes() {
  if (!notes_) notes_ = std::make_unique<GraphNotes>();
  return *notes_;
}

void CommandGroup::set_native_operation(graph::NodeType kind, NativeOperation native) {
  native.arguments = native_arguments;
  native.define(*this, native.range);
  notes().native = std::move(native);
  type = kind;
}

void CommandGroup::set_update_host(Binding* binding) {
  Requirement* source = require(binding);
  // No stream need order it: the copy that it causes is all there is to wait for.
  set_operation<HostTask>(make_host_work([] {}));
  updates_host_ = true;
  type = graph::NodeType::memcpy;
  if (source) source->use.writes = source->use.discards = false;
}

std::size_t CommandGroup::reserve_local_memory(std::size_t bytes, std::size_t alignment) {
  if (alignment > greatest_local_alignment)
    throw sycl::exception(errc::invalid, "local memory cannot be aligned to " +
                                             std::to_string(alignment) + " bytes, only to " +
                                             std::to_string(greatest_local_alignment));
  alignment = std::max(alignment, least_local_alignment);
  const std::size_t offset = round_up(local_bytes_, alignment);
  if (bytes > PTRDIFF_MAX || offset + bytes > PTRDIFF_MAX)
    throw sycl::exception(errc::memory_allocation,
                          "a local accessor of " + std::to_string(bytes) + " bytes is too large");
  local_bytes_ = offset + bytes;
  return offset;
}

void CommandGroup::set_address(Requirement& requirement, void* address) {
  if (auto* launch = std::get_if<Launch>(&command_.operation);
      launch && address != requirement.address)
    move_accessor(launch->closure.span(), *requirement.accessor, requirement.address, address);
  requirement.address = address;

  const auto update = [&](Operand& operand) {
    if (operand.binding == requirement.accessor.get()) operand.address = address;
  };
  if (auto* fill = std::get_if<Fill>(&command_.operation)) update(fill->to);
  if (auto* copy = std::get_if<Copy>(&command_.operation)) {
    update(copy->to);
    update(copy->from);
  }
}

/// Chooses one replica of each buffer, now that all its accessors and the operation are known.
/// Returns whether any choice has changed.
bool CommandGroup::place_buffers() {
  const bool on_host = std::holds_alternative<HostTask>(command_.operation);
  bool changed = false;
  for (Requirement& requirement : requirements_) {
    Storage& storage = *requirement.buffer->storage;
    const bool writes = std::ranges::any_of(requirements_, [&](const Requirement& other) {
      return other.use.writes && other.buffer->storage.get() == &storage;
    });
    const bool is_native = interop_ && !interop_->has_buffers_on_host &&
                           requirement.accessor->request.used_by == UsedBy::device;
    Device* accessing = on_host && !is_native ? nullptr : &device();
    const Replica* replica = updates_host_ ? storage.writable_user_memory() : nullptr;
    if (!replica) replica = &storage.replica_for(accessing, writes);
    if (std::exchange(requirement.use.replica, replica) == replica) continue;
    set_address(requirement, first_element(*replica, *requirement.buffer, *requirement.accessor));
    changed = true;
  }
  return changed;
}

/// What the device may refuse is settled now, even for a deferred kernel, so that a failure is
/// thrown where it was caused.
void CommandGroup::choose_executable() {
  auto* launch = std::get_if<Launch>(&command_.operation);
  if (!launch) return;
  if (has_unbound_placeholder(launch->closure.span())) refuse_unbound_placeholder(*launch->image);
  if (command_.checker)
    for (const auto& [accessor, buffer, use, address] : requirements_)
      command_.checker->allow_buffer(*launch, accessor.get(), use.replica->address + use.begin,
                                     buffer->bytes);
  const std::span<const std::byte> closure = launch->closure.span();
  KernelImage& image = *launch->image;
  FutureExecutable code;
  launch->identity = 0;
  if (settings().debug && device().target().model == TargetDescription::Model::simd)
    code.executable = &debug::executable_for(image, closure.size());
  else if (queue_.shares_stream() || command_.checker)
    code.executable = &executable_for(device(), image, closure, launch->geometry, allocations());
  else if (objects::may_capture(*launch))
    code = objects::prepare(*launch, device());
  else {
    code = start_executable_for(device(), image, closure, launch->geometry, allocations());
    launch->identity = code.identity;
  }
  if (code.has_started_compilation) prepare_kernels_around(image);
  launch->executable = code.executable;
  command_.compilation = std::move(code.compilation);
}

/// Programs seldom say no_init, even for a kernel's output. A launch that could still fail must not
/// cost a buffer its contents, so it needs its code already, and no memory of its own.
void CommandGroup::discard_what_is_replaced(Launch& launch) {
  if (!launch.executable || launch.executable->plan.closure_by_address || command_.checker) return;
  for (auto& [accessor, buffer, use, address] : requirements_)
    if (use.writes && use.replica->device && buffer->storage->stale_bytes(use) > 0 &&
        signature_of(*launch.image).fixed_bytes == 0)
      use.discards = replaces(launch, AddressRange::of(use.bytes().data(), use.bytes().size()));
}

void CommandGroup::bind_native_buffers() {
  auto* command = std::get_if<NativeCommand>(&command_.operation);
  for (const auto& [accessor, buffer, use, address] : requirements_) {
    interop_->buffers[accessor.get()] = {static_cast<std::byte*>(address) -
                                             (address ? accessor->request.offset : 0),
                                         buffer->bytes, use.writes};
    if (command)
      command->buffers.push_back(
          {AddressRange::of(use.bytes().data(), use.bytes().size()), use.writes});
  }
}

/// A placeholder may serve several tasks, so it gets its address only when each starts.
void CommandGroup::bind_host_task(HostTask& task) {
  std::vector<std::pair<AccessorPtr, void*>> addresses;
  std::vector<BufferUse> uses;
  for (Requirement& requirement : requirements_) {
    addresses.emplace_back(share(*requirement.accessor), requirement.address);
    uses.push_back(requirement.use);
  }
  task.work = make_host_work(
      [addresses = std::move(addresses), uses = std::move(uses), work = std::move(task.work)] {
        {
          const std::lock_guard lock(buffer_graph_mutex);
          for (const auto& [accessor, address] : addresses)
            if (accessor->host_address != address) accessor->host_address = address;
        }
        std::list<columns::HostAccessScope> declared_layouts;
        for (const BufferUse& use : uses) declared_layouts.emplace_back(use.bytes(), use.writes);
        work->run();
      });
}

EventPtr CommandGroup::enqueue() {
  EventPtr event = queue_.enqueue(std::move(command_), barrier_);
  for (std::function<void()>& work : epilogues_)
    event = queue_.enqueue(host_command(make_host_work(std::move(work)), {event}));
  return event;
}

EventPtr CommandGroup::submit_without_buffers() {
  choose_executable();
  if (queue_.window) queue_.window->begin_submission(command_.operation);
  if (!may_be_slow_to_issue(command_.operation, device())) return enqueue();
  Scheduler::Batch batch;
  EventPtr event = enqueue();
  batch.issue();
  return event;
}

EventPtr CommandGroup::submit_with_buffers() {
  Scheduler::Batch batch;
  std::unique_lock lock(buffer_graph_mutex);
  place_buffers();
  // Another thread may move a buffer meanwhile.
  for (bool moved = std::holds_alternative<Launch>(command_.operation); moved;) {
    lock.unlock();
    choose_executable();
    lock.lock();
    moved = place_buffers();
  }
  if (interop_) bind_native_buffers();
  if (auto* task = std::get_if<HostTask>(&command_.operation)) bind_host_task(*task);
  if (auto* launch = std::get_if<Launch>(&command_.operation)) discard_what_is_replaced(*launch);

  std::vector<GuardedUse> guarded;
  for (const Requirement& requirement : requirements_) {
    Storage& storage = *requirement.buffer->storage;
    storage.errors = queue_.errors;
    if (storage.host_mutex)
      guarded.push_back({&storage, requirement.use});
    else
      storage.prepare(requirement.use, &queue_.stream, command_.dependencies);
  }
  std::optional<HostMutexSection> section;
  if (!guarded.empty()) section.emplace(queue_, std::move(guarded)).begin_before(command_);

  EventPtr event = enqueue();
  for (const Requirement& requirement : requirements_)
    requirement.buffer->storage->record(requirement.use, event);
  if (section) section->end_after(event);
  section.reset();
  lock.unlock();
  batch.issue();
  return event;
}

EventPtr CommandGroup::submit() {
  columns::before_submission();
  shared::notice_new_libraries();
  // The command must be the last owner of the program's callable.
  if (notes_) notes_->native.reset();
  if (auto* launch = std::get_if<Launch>(&command_.operation); launch && check::is_on())
    command_.checker = std::make_shared<check::LaunchChecker>(
        *launch, device(), kernel.dimensions,
        kernel.kind == sycl::detail::KernelKind::hierarchical);
  std::vector<std::weak_ptr<Event>> wait_list(command_.dependencies.begin(),
                                              command_.dependencies.end());
  // A program may count on such a copy to have read or written its memory, as it has on a GPU.
  const std::array operands = pointer_operands_of(command_.operation);
  EventPtr event = requirements_.empty() ? submit_without_buffers() : submit_with_buffers();
  if (queue_.window) queue_.window->end_submission();
  event->wait_list = std::move(wait_list);
  if (event->is_imminent() && (event->backlog > longest_backlog || queue_.shares_stream() ||
                               std::ranges::any_of(operands, is_unknown)))
    event->wait_until_under_way();

  if (kept_alive_)
    scheduler().submit(host_command(make_host_work([kept = std::move(kept_alive_)] {}), {event}),
                       queue_.errors);
  if (notes_ && notes_->after_submission) notes_->after_submission(event);
  return event;
}

void refuse_unbound_placeholder(const KernelImage& kernel) {
  throw sycl::exception(errc::kernel_argument,
                        std::string("the kernel ") + kernel.name +
                            " uses a placeholder accessor that was not passed to handler::require");
}

BoundAddress bind(const std::shared_ptr<Buffer>& buffer, const AccessRequest& request,
                  const sycl::property_list& properties, CommandGroup* group) {
  return translated([&] {
    AccessorPtr accessor(new AccessorState(buffer, request, properties));
    if (request.used_by == AccessRequest::UsedBy::host) {
      if (const std::lock_guard lock(buffer_graph_mutex); !buffer->storage->recording.expired())
        throw sycl::exception(errc::invalid, "the host cannot access a buffer while a graph is "
                                             "recording commands that use it");
      accessor->held_buffer = buffer;
      accessor->host_access.emplace(*buffer->storage,
                                    buffer->use(request.writes, accessor->discards));
      accessor->address = accessor->host_access->address() + request.offset;
    } else if (group) {
      group->require_new(*accessor);
    } else {
      accessor->make_placeholder();
    }
    return BoundAddress{accessor->address, accessor.release()};
  });
}

LocalAddress reserve_local_memory(CommandGroup& group, std::size_t bytes, std::size_t alignment) {
  return {group.reserve_local_memory(bytes, alignment), new_local_identity()};
}

} // namespace cliffless
