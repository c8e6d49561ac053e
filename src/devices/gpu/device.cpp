#include "devices/gpu/device.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

namespace cliffless::gpu {
namespace {

constexpr std::size_t driver_alignment = 256;

} // namespace

void* GpuDevice::allocate(std::size_t bytes, std::size_t alignment, MemoryKind kind) {
  const Context::Current current(context());
  // One more byte keeps one past the end inside the block.
  const std::size_t extra = alignment > driver_alignment ? alignment : 1;
  const std::size_t stagger = next_stagger_for(bytes, alignment);
  void* block = nullptr;
  try {
    if (bytes > PTRDIFF_MAX || extra > PTRDIFF_MAX)
      throw Error(Error::Kind::out_of_memory, "no machine has that much");
    context().check(kind == MemoryKind::device
                        ? context().driver.allocate(&block, stagger + bytes + extra)
                        : context().driver.allocate_host(&block, stagger + bytes + extra,
                                                         host_portable_and_mapped));
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot allocate " + std::to_string(bytes) + " bytes of " +
                                  (kind == MemoryKind::device ? "GPU" : "pinned host") +
                                  " memory: " + error.what());
  }
  const std::size_t shift = stagger + -address_of(block) % extra;
  void* address = static_cast<std::byte*>(block) + shift;
  if (shift > 0) {
    const std::lock_guard lock(mutex_);
    shifted_blocks_.emplace(address, block);
  }
  return address;
}

void GpuDevice::free(void* address, std::size_t, MemoryKind kind) {
  const Context::Current current(context());
  std::unique_lock lock(mutex_);
  if (const auto shifted = shifted_blocks_.extract(address)) address = shifted.mapped();
  lock.unlock();
  context().check_unless_exiting(kind == MemoryKind::device ? context().driver.free(address)
                                                            : context().driver.free_host(address));
}

std::size_t GpuDevice::available_bytes() {
  const Context::Current current(context());
  std::size_t available = 0, total = 0;
  context().check(context().driver.memory_info(&available, &total));
  return available;
}

std::span<const std::byte> GpuDevice::native_allocation(const void* address) {
  const Context::Current current(context());
  return context().allocation_at(address);
}

std::unique_ptr<Stream> GpuDevice::create_stream() { return gpu::create_stream(context()); }

} // namespace cliffless::gpu
