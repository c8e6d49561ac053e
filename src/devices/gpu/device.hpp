#pragma once

#include "devices/gpu/context.hpp"

#include <map>

namespace cliffless::gpu {

/// The memory and the streams of a GPU. A vendor's class describes it, and loads its kernels.
class GpuDevice : public Device {
public:
  void* allocate(std::size_t bytes, std::size_t alignment, MemoryKind kind) override;
  void free(void* address, std::size_t bytes, MemoryKind kind) override;
  std::size_t available_bytes() override;
  std::span<const std::byte> native_allocation(const void* address) override;
  std::unique_ptr<Stream> create_stream() override;

private:
  virtual Context& context() = 0;

  os::LeafMutex mutex_;
  std::map<void*, void*> shifted_blocks_; ///< The driver's block for each address within one.
};

} // namespace cliffless::gpu
