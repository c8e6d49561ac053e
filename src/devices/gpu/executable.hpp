// Kernels on the GPU, launched as their LaunchPlan describes. Everything here needs a
// Context::Current.
#pragma once

#include "devices/device.hpp"
#include "devices/gpu/batch.hpp"

namespace cliffless::gpu {

/// What tools that show a GPU kernel's symbol call it: "Voltage_fdtd_cpp_49".
std::string symbol_for(std::string_view readable_name);

/// Device memory that the commands of one stream use one after another.
class Scratch {
public:
  Scratch(const Context& context, StreamHandle stream) : context_(context), stream_(stream) {}
  Scratch(const Scratch&) = delete;
  /// The stream must be idle.
  ~Scratch();

  bool holds(std::size_t bytes) const { return bytes <= capacity_; }
  /// New memory starts with `reduction_header` zeros.
  void* reserve(std::size_t bytes);

private:
  const Context& context_;
  const StreamHandle stream_;
  void* memory_ = nullptr;
  std::size_t capacity_ = 0;
};

/// What the launches on one stream need. Used by one thread at a time.
struct LaunchBuffers {
  LaunchBuffers(Context& context, StreamHandle stream)
      : stream(stream), closure(context, stream), reduction(context, stream),
        batch(context, stream) {}

  const StreamHandle stream;
  Scratch closure, reduction;
  Batch batch;
};

/// What a vendor's device says of a kernel to load.
struct KernelCode {
  const char* module;
  std::string symbol;
  std::array<std::uint64_t, 3> max_grid; ///< In blocks of any size.
  bool has_output = false;               ///< It takes Context::output_parameter().
};

class GpuExecutable final : public Executable {
public:
  GpuExecutable(Context& context, const DeviceProperties& device, const LaunchPlan& plan,
                const KernelCode& code, std::string name);

  FunctionHandle function() const { return function_; }
  const BlockLimits& limits() const { return limits_; }

  Resources resources() const override;
  void check_launch(const Geometry& geometry) const override { block_for(plan, geometry, limits_); }

  /// Adds the grids of a launch to the batch. That must be empty if the closure goes by address.
  void launch(LaunchBuffers& buffers, std::span<const std::byte> closure,
              const Geometry& geometry) const;

private:
  unsigned attribute(FunctionAttribute attribute) const;
  std::uint32_t resident_blocks(std::uint32_t threads, std::uint32_t shared_bytes) const;

  Context& context_;
  const DeviceProperties& device_;
  const FunctionHandle function_;
  const std::array<std::uint64_t, 3> max_grid_;
  const bool has_output_;
  const BlockLimits limits_;

  /// The driver's latest answer about occupancy.
  struct Occupancy {
    std::uint64_t threads : 16, shared_bytes : 24, blocks : 24;
  };
  mutable std::atomic<Occupancy> occupancy_{};
};

} // namespace cliffless::gpu
