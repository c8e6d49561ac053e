#include "devices/gpu/virtual_memory.hpp"

namespace cliffless::gpu {

PhysicalMemory::PhysicalMemory(const Context& context, Location location, std::size_t bytes)
    : context_(context), bytes_(bytes) {
  const PhysicalProperties properties{.location = location};
  context.check(context.driver.create_physical(&handle_, bytes, &properties, 0));
}

PhysicalMemory::~PhysicalMemory() { std::ignore = context_.driver.release_physical(handle_); }

void PhysicalMemory::map_at(void* address, Location user) const {
  context_.check(context_.driver.map(address, bytes_, 0, handle_, 0));
  const AccessRight right{user};
  const Result result = context_.driver.set_access(address, bytes_, &right, 1);
  if (result.status != Status::success) std::ignore = context_.driver.unmap(address, bytes_);
  context_.check(result);
}

VirtualMemory::VirtualMemory(Context& context, DriverIdentity identity)
    : context_(context), driver_(context.driver), gpu_{Location::Type::device, context.device()},
      identity_(std::move(identity)) {}

std::byte* VirtualMemory::reserve(std::size_t bytes, std::size_t alignment) {
  const Context::Current current(context_);
  void* address = nullptr;
  context_.check(driver_.reserve_addresses(&address, bytes, alignment, nullptr, 0));
  return static_cast<std::byte*>(address);
}

void VirtualMemory::release(std::byte* address, std::size_t bytes, bool has_memory) noexcept {
  ignoring_errors([&] {
    if (has_memory) std::ignore = driver_.unmap(address, bytes);
    std::ignore = driver_.free_addresses(address, bytes);
  });
}

bool VirtualMemory::commit(std::byte* address, std::size_t bytes) try {
  const Context::Current current(context_);
  PhysicalMemory(context_, gpu_, bytes).map_at(address, gpu_);
  return true;
} catch (const Error& error) {
  if (error.kind() != Error::Kind::out_of_memory) throw;
  return false;
}

void VirtualMemory::decommit(std::byte* address, std::size_t bytes) {
  const Context::Current current(context_);
  context_.check(driver_.unmap(address, bytes));
}

bool VirtualMemory::is_current() {
  ContextHandle current = nullptr;
  context_.check_unless_exiting(driver_.get_current_context(&current));
  // The vendor's runtime gives a thread without a context that of the first GPU.
  return current ? current == context_.handle_if_created() : gpu_.id == 0;
}

void VirtualMemory::wait_for_native_work() {
  if (!context_.handle_if_created() || !driver_.synchronize_context.address) return;
  const Context::Current current(context_);
  context_.check_unless_exiting(driver_.synchronize_context());
}

bool VirtualMemory::pin(std::byte* address, std::size_t bytes) {
  const Context::Current current(context_);
  return driver_.register_host(address, bytes, host_portable_and_mapped).status == Status::success;
}

void VirtualMemory::unpin(std::byte* address) noexcept {
  ignoring_errors([&] { std::ignore = driver_.unregister_host(address); });
}

} // namespace cliffless::gpu
