#pragma once

#include "devices/device.hpp"
#include "devices/opencl/api.hpp"

#include <atomic>

namespace cliffless::opencl {

/// One device's own OpenCL context. It lives as long as the process. Thread-safe.
class Context {
public:
  Context(const Api& api, Platform platform, DeviceHandle device);

  /// Aligned to 128.
  void* allocate(std::size_t bytes, MemoryKind kind) const;
  /// Empty unless the address is in this context's USM.
  std::span<std::byte> allocation_at(const void* address) const;

  /// Throws DeviceLost, now and from then on, if a kernel has failed or `command_status` is an
  /// error.
  void check_commands(std::int32_t command_status = command_complete);

  const Api api;
  const Platform platform;
  const DeviceHandle device;
  const ContextHandle handle;
  /// As opencl_abi::failure_flag. It also keeps the error of a command that the driver has ended.
  std::int32_t* const failure;

private:
  std::atomic<bool> is_loss_known_ = false;
};

} // namespace cliffless::opencl
