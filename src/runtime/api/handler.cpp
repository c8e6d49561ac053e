#include "check/report.hpp"
#include "jit/derived_image.hpp"
#include "jit/jit.hpp"
#include "runtime/api/device_values.hpp"
#include "runtime/peers.hpp"
#include "runtime/submission/command_group.hpp"
#include "runtime/submission/hierarchical.hpp"
#include "runtime/submission/launch_checks.hpp"
#include "support/settings.hpp"

#include <sycl/handler.hpp>

#include <algorithm>

CLIFFLESS_BEGIN_SYCL

using cliffless::address_of;
using cliffless::Allocation;
using cliffless::Operand;
using cliffless::check::report_if_invalid;
using cliffless::graph::NodeType;
using detail::Operands;

namespace {

/// The allocation that holds all of some bytes, if any does. Throws if one holds only a part.
std::optional<Allocation> allocation_around(const void* address, std::size_t bytes) {
  const auto offset_in = [&](const Allocation& allocation) {
    return static_cast<std::ptrdiff_t>(address_of(address) - address_of(allocation.address));
  };
  const auto refuse = [&](const Allocation& allocation) {
    throw exception(errc::invalid, "a memory operation on " + std::to_string(bytes) +
                                       " bytes at offset " + std::to_string(offset_in(allocation)) +
                                       " does not fit its USM allocation of " +
                                       std::to_string(allocation.bytes) + " bytes");
  };
  detail::byte_count(bytes, 1);
  if (const auto allocation = cliffless::allocations().owner_of(address)) {
    if (bytes > allocation->bytes - offset_in(*allocation)) refuse(*allocation);
    return allocation;
  }
  const auto* last = cliffless::pointer_to(address_of(address) + bytes - 1);
  if (const auto allocation = cliffless::allocations().owner_of(last)) refuse(*allocation);
  return std::nullopt;
}

bool reaches(const cliffless::Device& device, const cliffless::Device& owner, bool is_copy) {
  const cliffless::DeviceProperties &ours = device.properties(), &theirs = owner.properties();
  return &device == &owner || theirs.shares_host_memory ||
         (is_copy && ours.copies_between_peers && ours.platform_name == theirs.platform_name) ||
         cliffless::has_peer_access(device, owner);
}

/// Requires an accessor, or checks that the group's device can reach all bytes behind a pointer.
void check_operand(cliffless::CommandGroup& group, const Operand& operand, bool is_copy) {
  if (group.require(operand.binding) || operand.box.bytes() == 0) return;
  if (!operand.address)
    throw exception(errc::invalid, "a memory operation on " + std::to_string(operand.box.bytes()) +
                                       " bytes was given a null pointer");
  detail::byte_count(operand.box.bytes(), 1); // Or the extent could wrap around.
  const auto allocation = allocation_around(operand.address, extent_of(operand).size());
  if (allocation && allocation->kind == cliffless::MemoryKind::device &&
      !reaches(group.device(), *allocation->device, is_copy))
    throw exception(errc::invalid, "a queue of " + group.device().properties().name +
                                       " cannot reach the device memory of " +
                                       allocation->device->properties().name);
}

cliffless::ConstantValues& own_constants(cliffless::CommandGroup& group) {
  if (group.bundle)
    throw exception(errc::invalid, "the command group uses a kernel bundle, which has the values "
                                   "of its specialization constants");
  return group.constants;
}

void do_nothing(cliffless::CommandGroup& group) { group.set_operation<cliffless::Marker>(); }

} // namespace

std::size_t detail::byte_count(std::size_t count, std::size_t size) {
  if (count > PTRDIFF_MAX)
    throw exception(errc::invalid, "the count " +
                                       std::to_string(static_cast<std::ptrdiff_t>(count)) +
                                       " is negative");
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    throw exception(errc::invalid, "the size of " + std::to_string(count) + " elements of " +
                                       std::to_string(size) + " bytes overflows ptrdiff_t");
  return bytes;
}

void handler::depends_on(const event& dependency) {
  state_->depend_on(detail::Internals::state(dependency));
}

void handler::depends_on(const std::vector<event>& dependencies) {
  for (const event& dependency : dependencies) depends_on(dependency);
}

void handler::depends_on(std::initializer_list<event> dependencies) {
  for (const event& dependency : dependencies) depends_on(dependency);
}

void handler::add_requirement(cliffless::Binding* binding) { state_->require(binding); }
void handler::keep_alive(std::shared_ptr<const void> owner) {
  state_->keep_alive(std::move(owner));
}
void handler::set_update_host(cliffless::Binding* binding) { state_->set_update_host(binding); }

void handler::set_launch(const detail::KernelLaunch& launch) {
  if (!state_->native_arguments.empty())
    throw exception(errc::invalid, "only a native or built-in kernel can be given arguments");
  const auto is_launched = [&](const cliffless::KernelRecord* record) {
    return record->name == launch.name;
  };
  if (state_->bundle && std::ranges::none_of(*state_->bundle, is_launched))
    throw exception(errc::kernel_not_supported,
                    std::string("the kernel bundle lacks the kernel ") + launch.image->name);
  cliffless::Geometry geometry =
      cliffless::checked_geometry(launch, state_->local_bytes(), state_->device());
  cliffless::KernelImage* image = launch.image;
  std::span closure(static_cast<const std::byte*>(launch.closure), launch.closure_size);
  cliffless::BoundKernel bound{image};
  cliffless::ConstantValues constants = device_values_of(*image, state_->queue());
  if (!constants.empty() || !state_->constants.empty()) {
    constants.insert(state_->constants.begin(), state_->constants.end());
    // Kernels for the debugger and for `cliffless check` do not go through the same preparation.
    const bool may_pass = !cliffless::settings().debug && !cliffless::check::is_on();
    bound =
        cliffless::translated([&] { return with_constants(*image, constants, closure, may_pass); });
    image = bound.image;
    if (!bound.closure.empty()) closure = bound.closure;
  }
  if (const auto size = state_->queue().sub_group_size; size != cliffless::default_sub_group_size)
    image = cliffless::translated([&] { return &with_sub_group_size(*image, size); });
  if (launch.kind == detail::KernelKind::hierarchical)
    image = cliffless::translated(
        [&] { return &spread_if_worthwhile(*image, launch, state_->device(), geometry); });
  else if (launch.kind != detail::KernelKind::nd_range &&
           cliffless::translated([&] { return signature_of(*image).uses_groups; }))
    choose_work_groups(geometry, state_->device());
  state_->set_operation<cliffless::Launch>(*image, closure.data(), closure.size(), geometry);
  state_->kernel = {launch.image, launch.name, launch.kind, launch.dimensions, launch.has_offset};
  state_->type = NodeType::kernel;
}

void handler::refuse_closure(std::size_t bytes) {
  throw exception(errc::kernel_argument,
                  "the kernel captures " + std::to_string(bytes) + " bytes, and the limit is " +
                      std::to_string(largest_closure) + ": put large arrays in USM or in a buffer");
}

void handler::set_constant(const void* id, cliffless::ConstantValue value) {
  own_constants(*state_)[id] = std::move(value);
}

cliffless::ConstantValue handler::find_constant(const void* id) const {
  return value_of(own_constants(*state_), id);
}

void handler::set_host_task(std::unique_ptr<cliffless::HostWork> work) {
  const std::span<const std::byte> captures = captures_of(*work);
  state_->set_operation<cliffless::HostTask>(std::move(work), captures);
  state_->type = NodeType::host_task;
}

void handler::ext_oneapi_barrier() { state_->set_barrier(cliffless::Barrier::after_all); }

void handler::ext_oneapi_barrier(const std::vector<event>& events) {
  depends_on(events);
  state_->set_barrier(cliffless::Barrier::after_dependencies);
}

void handler::set_copy(const Operand& to, const Operand& from) {
  if (to.box.bytes() < from.box.bytes())
    throw exception(errc::invalid, "cannot copy " + std::to_string(from.box.bytes()) +
                                       " bytes to an accessor of " +
                                       std::to_string(to.box.bytes()));
  check_operand(*state_, to, /*is_copy=*/true);
  check_operand(*state_, from, /*is_copy=*/true);
  if (report_if_invalid(to, "copy") || report_if_invalid(from, "copy")) return do_nothing(*state_);
  state_->set_operation<cliffless::Copy>(to, from);
  state_->type = NodeType::memcpy;
  if (to.box.bytes() == from.box.bytes() && to.binding != from.binding)
    state_->overwrite(to.binding);
}

void handler::set_fill(const Operand& to, const void* pattern, std::size_t pattern_size) {
  check_operand(*state_, to, /*is_copy=*/false);
  if (report_if_invalid(to, "fill")) return do_nothing(*state_);
  state_->set_operation<cliffless::Fill>(to, cliffless::Bytes(pattern, pattern_size));
  state_->type = NodeType::memfill;
  state_->overwrite(to.binding);
}

void handler::memcpy(void* to, const void* from, std::size_t bytes) {
  set_copy(Operands::of(to, bytes), Operands::of(from, bytes));
}

void handler::memset(void* to, int value, std::size_t bytes) {
  fill(to, static_cast<unsigned char>(value), bytes);
  state_->type = NodeType::memset;
}

Operand handler::rectangle(const void* address, std::size_t pitch, std::size_t width,
                           std::size_t height, std::size_t element_size) {
  state_->unrecordable = "a 2-D copy or fill";
  if (width > pitch)
    throw exception(errc::invalid, "the width " + std::to_string(width) + " exceeds the pitch " +
                                       std::to_string(pitch));
  const std::size_t pitch_bytes = detail::byte_count(pitch, element_size);
  detail::byte_count(height, pitch_bytes);
  if (width == 0 || height == 0) return Operands::of(address, 0);
  return {nullptr, address, {width * element_size, height, pitch_bytes}};
}

void handler::ext_oneapi_memcpy2d(void* to, std::size_t to_pitch, const void* from,
                                  std::size_t from_pitch, std::size_t width, std::size_t height) {
  set_copy(rectangle(to, to_pitch, width, height, 1),
           rectangle(from, from_pitch, width, height, 1));
}

void handler::ext_oneapi_memset2d(void* to, std::size_t pitch, int value, std::size_t width,
                                  std::size_t height) {
  ext_oneapi_fill2d(to, pitch, static_cast<unsigned char>(value), width, height);
}

void* handler::part_of(const cliffless::DeviceValue& variable, std::size_t value_size,
                       std::size_t bytes, std::size_t offset) {
  state_->unrecordable = "a copy to or from a device_global";
  if (offset > value_size || bytes > value_size - offset)
    throw exception(errc::invalid, "a copy of " + std::to_string(bytes) + " bytes at offset " +
                                       std::to_string(offset) +
                                       " does not fit its device_global of " +
                                       std::to_string(value_size) + " bytes");
  return static_cast<std::byte*>(device_copy_of(variable, state_->queue())) + offset;
}

void handler::prefetch(const void* address, std::size_t bytes) {
  if (bytes > 0) allocation_around(address, bytes);
  state_->set_operation<cliffless::Prefetch>(address, bytes);
  state_->type = NodeType::prefetch;
}

/// No advice is defined, so it is only a marker.
void handler::mem_advise(const void*, std::size_t, int) {
  do_nothing(*state_);
  state_->type = NodeType::memadvise;
}

CLIFFLESS_END_SYCL
