#pragma once

#include "devices/gpu/context.hpp"
#include "devices/hip/driver.hpp"

namespace cliffless::hip {

/// In HIP a context only stands for its device.
class Context final : public gpu::Context {
public:
  Context(const Driver& driver, DeviceHandle device) : gpu::Context(driver, device), hip(driver) {}

  /// It needs no Current.
  unsigned attribute(DeviceAttribute attribute) const;
  PointerAttributes attributes_of(const void* address) const;

  gpu::MemoryPlace place_of(const void* address) const override;
  std::span<const std::byte> allocation_at(const void* address) const override;
  Result start_copy(void* to, const void* from, std::size_t bytes,
                    StreamHandle stream) const override;
  void replicate(std::span<std::byte> memory, std::size_t period_bytes,
                 StreamHandle stream) override;

  void* output_parameter(StreamHandle stream) override;
  void end_output(StreamHandle stream) noexcept override;
  void deliver_output() override;

  /// Throws, as does every later wait for a command. The cause must be a literal.
  [[noreturn]] void lose(const char* cause);

  const Driver& hip; ///< The same as `driver`, with the functions that only HIP has.

private:
  struct StreamLog;

  StreamLog& log_of(StreamHandle stream);
  StreamLog& add_log(StreamHandle stream);

  /// A list that only grows, to the most streams that have had output at one time.
  std::atomic<StreamLog*> logs_ = nullptr;
  std::atomic<const char*> cause_of_loss_ = nullptr;
};

} // namespace cliffless::hip
