// The state of a kernel bundle.
#pragma once

#include "jit/constants.hpp"
#include "os/lock_order.hpp"

#include <cliffless/opencl_handles.hpp>
#include <sycl/kernel_bundle.hpp>

CLIFFLESS_BEGIN_SYCL

struct detail::Bundle {
  template <bundle_state State> using Images = std::vector<device_image<State>>;

  Bundle(context owner, const std::vector<device>& devices, const std::vector<kernel_id>& kernels,
         cliffless::ConstantValues constants = {});

  cliffless::ConstantValues constants() const {
    const std::lock_guard lock(mutex_);
    return constants_;
  }
  void set_constant(const void* id, cliffless::ConstantValue value) {
    const std::lock_guard lock(mutex_);
    constants_[id] = std::move(value);
  }

  const context owner;
  const std::vector<device> devices;
  const std::vector<kernel_id> kernels;
  const Images<bundle_state::input> inputs;
  const Images<bundle_state::object> objects;
  const Images<bundle_state::executable> executables;

  // What the program has made with OpenCL. These are set before the bundle is shared.
  std::vector<std::shared_ptr<_cl_program>> opencl_programs;
  std::vector<std::shared_ptr<_cl_kernel>> opencl_kernels;
  /// The entry of a sycl::kernel that stands for the first of those.
  const kernel_id opencl_entry = Internals::wrap<kernel_id>(nullptr);

private:
  mutable cliffless::os::LeafMutex mutex_;
  cliffless::ConstantValues constants_;
};

CLIFFLESS_END_SYCL
