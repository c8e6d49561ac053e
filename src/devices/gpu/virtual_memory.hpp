// The driver's virtual memory functions, which part addresses from the memory behind them.
#pragma once

#include "devices/gpu/context.hpp"

namespace cliffless::gpu {

/// What has been mapped of it outlives this handle. It needs a Context::Current.
class PhysicalMemory {
public:
  PhysicalMemory(const Context& context, Location location, std::size_t bytes);
  PhysicalMemory(const PhysicalMemory&) = delete;
  ~PhysicalMemory();

  void map_at(void* address, Location user) const;

private:
  const Context& context_;
  const std::size_t bytes_;
  PhysicalHandle handle_ = 0;
};

/// All of OverlayMemory but the move to the host, in which the vendors differ.
class VirtualMemory : public OverlayMemory {
public:
  const DriverIdentity& driver() const override { return identity_; }

  std::byte* reserve(std::size_t bytes, std::size_t alignment) override;
  void release(std::byte* address, std::size_t bytes, bool has_memory) noexcept override;
  bool commit(std::byte* address, std::size_t bytes) override;
  void decommit(std::byte* address, std::size_t bytes) override;

  bool is_current() override;
  void wait_for_native_work() override;

  bool pin(std::byte* address, std::size_t bytes) override;
  void unpin(std::byte* address) noexcept override;

protected:
  VirtualMemory(Context& context, DriverIdentity identity);

  template <typename Calls> void ignoring_errors(Calls calls) noexcept {
    try {
      const Context::Current current(context_);
      calls();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch)
      // The error is sticky, so the next call reports it.
    }
  }

  Context& context_;
  const Driver& driver_;
  const Location gpu_;

private:
  const DriverIdentity identity_;
};

} // namespace cliffless::gpu
