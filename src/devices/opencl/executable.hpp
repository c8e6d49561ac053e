// Kernels on an OpenCL device, launched as their LaunchPlan and opencl_abi.hpp describe.
#pragma once

#include "devices/grid.hpp"
#include "devices/opencl/commands.hpp"
#include "os/lock_order.hpp"

namespace cliffless::opencl {

/// Turns SPIR-V into the driver's own binary.
std::string assemble(const Context& context, const std::string& spirv);

/// What the launches on one queue need. Used by one thread at a time.
struct LaunchBuffers {
  Scratch closure, reduction;
};

class OpenclExecutable final : public Executable {
public:
  OpenclExecutable(const Context& context, const DeviceProperties& device,
                   const CompiledKernel& assembled, std::string name);

  Resources resources() const override;
  void check_launch(const Geometry& geometry) const override { block_for(plan, geometry, limits_); }

  KernelHandle handle() const { return kernel_; }
  void launch(Commands& commands, LaunchBuffers& buffers, std::span<const std::byte> closure,
              const Geometry& geometry) const;

private:
  template <typename T> T info(KernelInfo question) const {
    return context_.api.clGetKernelWorkGroupInfo.value<T>(kernel_, context_.device, question);
  }

  const Context& context_;
  const DeviceProperties& device_;
  const KernelHandle kernel_;
  const BlockLimits limits_;
  /// A kernel object holds the arguments of its next launch.
  mutable os::Mutex<os::Rank::device_state> mutex_;
};

} // namespace cliffless::opencl
