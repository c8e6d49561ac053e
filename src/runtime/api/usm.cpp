#include "runtime/graph/owned_memory.hpp"
#include "runtime/usm/allocation.hpp"
#include "runtime/usm/memory_pool.hpp"

#include <sycl/usm_allocator.hpp>

#include <bit>

CLIFFLESS_BEGIN_SYCL

using cliffless::Allocation;
using cliffless::allocations;
using cliffless::MemoryKind;
using detail::Internals;

namespace {

MemoryKind kind_of(usm::alloc kind) {
  switch (kind) {
  case usm::alloc::host: return MemoryKind::host;
  case usm::alloc::device: return MemoryKind::device;
  case usm::alloc::shared: return MemoryKind::shared;
  case usm::alloc::unknown: break;
  }
  throw exception(errc::invalid, "usm::alloc::unknown is no kind of memory to allocate");
}

std::optional<Allocation> allocation_in(const context& owner, const void* address) {
  const std::optional<Allocation> allocation = allocations().owner_of(address);
  if (!allocation || allocation->context != Internals::state(owner)->id ||
      address == allocation->address + allocation->bytes)
    return std::nullopt;
  return allocation;
}

/// For host memory any device will do, and one that is in use needs no new context of its driver.
cliffless::Device& allocator_for(const device* target, const cliffless::Context& owner) {
  if (target && std::ranges::count(owner.devices, Internals::state(*target)) > 0)
    return *Internals::state(*target);
  return cliffless::PooledStream::device_in_use(owner.devices);
}

void free_usm(void* address) {
  if (!address) return;
  if (cliffless::graph::is_in_use.load(std::memory_order_relaxed))
    cliffless::graph::OwnedMemory::check_not_owned(address);
  cliffless::MemoryPool::forget(address);
  cliffless::usm::free(address);
}

} // namespace

void detail::check_usm_target(const device& target, const context& owner, usm::alloc kind) {
  if (kind != usm::alloc::host) Internals::state(owner)->check_member(*Internals::state(target));
}

void detail::throw_usm_exhausted(std::size_t count, std::size_t element_size) {
  throw exception(errc::memory_allocation, "cannot allocate USM for " + std::to_string(count) +
                                               " elements of " + std::to_string(element_size) +
                                               " bytes");
}

void* detail::allocate_usm(std::size_t alignment, std::size_t count, std::size_t element_size,
                           const device* target, const context& owner, usm::alloc kind) {
  if (target) check_usm_target(*target, owner, kind);
  const MemoryKind memory = kind_of(kind);
  const cliffless::Context& state = *Internals::state(owner);
  cliffless::Device& allocator = allocator_for(target, state);

  std::size_t bytes = 0;
  alignment = std::max<std::size_t>(alignment, 1);
  if (count == 0 || __builtin_mul_overflow(count, element_size, &bytes) ||
      !std::has_single_bit(alignment))
    return nullptr;
  return cliffless::usm::allocate(allocator, bytes, alignment, memory, state.id);
}

void free(void* address, const context&) { free_usm(address); }
void free(void* address, const queue&) { free_usm(address); }

usm::alloc get_pointer_type(const void* address, const context& owner) {
  const std::optional<Allocation> allocation = allocation_in(owner, address);
  if (!allocation) return usm::alloc::unknown;
  if (allocation->kind == MemoryKind::host) return usm::alloc::host;
  return allocation->kind == MemoryKind::device ? usm::alloc::device : usm::alloc::shared;
}

device get_pointer_device(const void* address, const context& owner) {
  const std::optional<Allocation> allocation = allocation_in(owner, address);
  if (!allocation)
    throw exception(errc::invalid, "the pointer is in no USM allocation of this context");
  const bool is_for_all = allocation->kind == MemoryKind::host;
  return Internals::wrap<device>(is_for_all ? Internals::state(owner)->devices.front()
                                            : allocation->device);
}

CLIFFLESS_END_SYCL
