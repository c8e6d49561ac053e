#pragma once

#include "devices/cuda/driver.hpp"
#include "devices/gpu/context.hpp"

namespace cliffless::cuda {

class Context final : public gpu::Context {
public:
  Context(const Driver& driver, DeviceHandle device) : gpu::Context(driver, device), cuda(driver) {}

  /// It needs no Current.
  unsigned attribute(DeviceAttribute attribute) const;

  gpu::MemoryPlace place_of(const void* address) const override;
  std::span<const std::byte> allocation_at(const void* address) const override;
  Result start_copy(void* to, const void* from, std::size_t bytes,
                    StreamHandle stream) const override;
  void replicate(std::span<std::byte> memory, std::size_t period_bytes,
                 StreamHandle stream) override;
  std::unique_ptr<gpu::Graph> create_graph(std::span<gpu::GridLaunch> launches) const override;

  const Driver& cuda; ///< The same as `driver`, with the functions that only CUDA has.

private:
  template <typename T> T attribute(PointerAttribute attribute, const void* address) const;
  FunctionHandle replicating_function();

  os::Mutex<os::Rank::device_state> replicating_mutex_;
  FunctionHandle replicating_function_ = nullptr;
};

/// Null if the GPU or its driver cannot map host memory in the place of device memory.
std::unique_ptr<OverlayMemory> create_overlay_memory(Context& context);

} // namespace cliffless::cuda
