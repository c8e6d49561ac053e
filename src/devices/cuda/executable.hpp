// Kernels on the GPU, launched as their LaunchPlan describes. Everything here needs a
// Context::Current.
#pragma once

#include "devices/cuda/context.hpp"
#include "devices/device.hpp"
#include "devices/grid.hpp"

namespace cliffless::cuda {

/// Turns PTX into a cubin.
std::string assemble(const Context& context, std::string ptx, const std::string& name);

/// Device memory that the commands of one stream use one after another.
class Scratch {
public:
  Scratch(const Context& context, StreamHandle stream) : context_(context), stream_(stream) {}
  Scratch(const Scratch&) = delete;
  /// The stream must be idle.
  ~Scratch();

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
  LaunchBuffers(const Context& context, StreamHandle stream)
      : stream(stream), closure(context, stream), reduction(context, stream) {}

  const StreamHandle stream;
  Scratch closure, reduction;
  std::vector<std::byte> parameter;
};

class CudaExecutable final : public Executable {
public:
  CudaExecutable(Context& context, const DeviceProperties& device, const CompiledKernel& assembled,
                 std::string name);

  Resources resources() const override;
  void check_launch(const Geometry& geometry) const override { block_for(plan, geometry, limits_); }

  void launch(LaunchBuffers& buffers, std::span<const std::byte> closure,
              const Geometry& geometry) const;

private:
  unsigned attribute(FunctionAttribute attribute) const;
  std::uint32_t resident_blocks(std::uint32_t threads, std::uint32_t shared_bytes) const;

  Context& context_;
  const DeviceProperties& device_;
  const FunctionHandle function_;
  const BlockLimits limits_;

  /// The driver's latest answer about occupancy.
  struct Occupancy {
    std::uint64_t threads : 16, shared_bytes : 24, blocks : 24;
  };
  mutable std::atomic<Occupancy> occupancy_{};
};

} // namespace cliffless::cuda
