#include "devices/opencl/context.hpp"

#include "devices/common.hpp"
#include "support/error.hpp"

namespace cliffless::opencl {

Context::Context(const Api& api, Platform platform, DeviceHandle device)
    : api(api), platform(platform), device(device),
      handle(api.clCreateContext(nullptr, 1, &device, nullptr, nullptr)),
      failure(new (allocate(sizeof *failure, MemoryKind::host)) std::int32_t{0}) {}

void* Context::allocate(std::size_t bytes, MemoryKind kind) const {
  void* block =
      kind == MemoryKind::host
          ? api.clHostMemAllocINTEL(handle, nullptr, bytes, min_alignment)
          : (kind == MemoryKind::device ? api.clDeviceMemAllocINTEL : api.clSharedMemAllocINTEL)(
                handle, device, nullptr, bytes, min_alignment);
  if (!block) throw Error(Error::Kind::out_of_memory, "the OpenCL driver gave no memory");
  return block;
}

std::span<std::byte> Context::allocation_at(const void* address) const {
  // The extension promises null for other memory, but not every driver succeeds then.
  std::byte* start = nullptr;
  if (api.clGetMemAllocInfoINTEL.unchecked(handle, address, AllocationInfo::base_ptr, sizeof start,
                                           static_cast<void*>(&start),
                                           nullptr) != Status::success ||
      !start)
    return {};
  return {start,
          api.clGetMemAllocInfoINTEL.value<std::size_t>(handle, address, AllocationInfo::size)};
}

void Context::check_commands(std::int32_t command_status) {
  const std::atomic_ref known(*failure);
  if (command_status < 0) known = command_status;
  if (const std::int32_t cause = known; cause != 0)
    throw DeviceLost(cause > 0
                         ? "a kernel failed an assertion or reached a trap"
                         : "the OpenCL driver ended a command with error " + std::to_string(cause),
                     is_loss_known_);
}

} // namespace cliffless::opencl
