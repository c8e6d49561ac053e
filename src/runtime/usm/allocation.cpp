#include "runtime/usm/allocation.hpp"

#include "check/log.hpp"
#include "check/usm_history.hpp"
#include "runtime/usm/memory_pool.hpp"
#include "support/error.hpp"

namespace cliffless::usm {
namespace {

using check::usm_history;

/// Null if the device is out of memory.
void* try_to_allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
                      ContextId context) {
  try {
    return allocations().allocate(device, bytes, alignment, kind, context);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::out_of_memory) return nullptr;
    rethrow_translated();
  }
}

} // namespace

void* allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
               ContextId context) {
  const tsan::IgnoreAccesses ignored;
  void* address = try_to_allocate(device, bytes, alignment, kind, context);
  if (!address && MemoryPool::release_all_spare_memory(device))
    address = try_to_allocate(device, bytes, alignment, kind, context);
  if (!address && scheduler().usm_users.release_held())
    address = try_to_allocate(device, bytes, alignment, kind, context);
  if (address && check::is_on()) usm_history().note_allocation(address, bytes, kind);
  return address;
}

void* allocate_on_device(Device& device, std::size_t bytes, ContextId context) {
  if (void* address = allocate(device, bytes, 1, MemoryKind::device, context)) return address;
  throw sycl::exception(sycl::errc::memory_allocation, "cannot allocate " + std::to_string(bytes) +
                                                           " bytes on " + device.properties().name);
}

void free(void* address) {
  const tsan::IgnoreAccesses ignored;
  const std::optional<Allocation> found = allocations().owner_of(address);
  const bool is_usm = found && found->context != ContextId{};
  if (is_usm) fusion::surrender_users_of(AddressRange::of(found->address, found->bytes));
  const std::optional<Allocation> allocation =
      is_usm ? allocations().extract(address) : std::nullopt;
  if (!allocation)
    throw sycl::exception(
        sycl::errc::invalid,
        "sycl::free was given a pointer that is not the start of a live USM allocation");
  if (check::is_on()) usm_history().note_free(address);
  scheduler().usm_users.retire(*allocation, [memory = *allocation] {
    if (check::is_on()) return usm_history().quarantine(memory);
    allocations().free(memory);
  });
}

} // namespace cliffless::usm
