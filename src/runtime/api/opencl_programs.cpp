// Kernels and kernel bundles that are shared with OpenCL.
#include "devices/opencl/executable.hpp"
#include "jit/derived_image.hpp"
#include "jit/jit.hpp"
#include "runtime/api/bundle.hpp"
#include "runtime/api/interop.hpp"
#include "runtime/submission/launch_checks.hpp"

using cliffless::translated;
using sycl::detail::Internals;
namespace cl = cliffless::opencl;

cl::KernelHandle cl::native_kernel(const sycl::kernel& kernel) {
  const auto owner = kernel.get_kernel_bundle();
  const sycl::detail::Bundle& bundle = *Internals::state(owner);
  return Internals::state(kernel) == &bundle.opencl_entry ? bundle.opencl_kernels.front().get()
                                                          : nullptr;
}

CLIFFLESS_BEGIN_SYCL

namespace {

bundle_state state_of(cl::ProgramHandle program, cl::DeviceHandle device) {
  switch (cl::loader().clGetProgramBuildInfo.value<cl::BinaryType>(program, device,
                                                                   cl::BuildInfo::binary_type)) {
  case cl::BinaryType::none: return bundle_state::input;
  case cl::BinaryType::executable: return bundle_state::executable;
  default: return bundle_state::object;
  }
}

cl::ProgramHandle program_of(cl::KernelHandle kernel) {
  return cl::loader().clGetKernelInfo.value<cl::ProgramHandle>(kernel,
                                                               cl::KernelObjectInfo::program);
}

void add_program(detail::Bundle& bundle, cl::ProgramHandle program) {
  cl::expect_context(
      cl::loader().clGetProgramInfo.value<cl::ContextHandle>(program, cl::ProgramInfo::context),
      bundle.owner, "cl_program");
  if (std::ranges::count(bundle.opencl_programs, program, &cl::Ref<_cl_program>::get) == 0)
    bundle.opencl_programs.push_back(cl::share(program));
}

void advance_programs(detail::Bundle& bundle, bundle_state state) {
  const std::vector<cl::DeviceHandle> devices = cl::native_devices(bundle.devices);
  std::vector<cl::Ref<_cl_program>> unlinked;
  const bool is_alone = bundle.opencl_programs.size() == 1;
  for (const cl::Ref<_cl_program>& program : std::exchange(bundle.opencl_programs, {})) {
    bundle_state own = state_of(program.get(), devices.front());
    if (own > state)
      throw exception(errc::invalid, "the cl_program is already past the bundle's state");
    if (own == bundle_state::input && state == bundle_state::executable && is_alone) {
      cl::build_program(program.get(), devices);
      own = bundle_state::executable;
    } else if (own == bundle_state::input && state != own) {
      cl::compile_program(program.get(), devices);
      own = bundle_state::object;
    }
    (own == state ? bundle.opencl_programs : unlinked).push_back(program);
  }
  if (!unlinked.empty()) bundle.opencl_programs.push_back(cl::link_programs(unlinked, devices));
}

/// Launches have variants of their own, so this one serves only the program's queries.
cl::KernelHandle general_variant(const kernel_id& id, const detail::Bundle& bundle) {
  const auto found = std::ranges::find_if(
      bundle.devices, [&](const device& member) { return is_compatible({id}, member); });
  cliffless::Device& target = *Internals::state(*found);
  cliffless::KernelImage* image = &cliffless::image_of(*Internals::state(id));
  if (const auto size = target.properties().default_sub_group_size;
      size != cliffless::default_sub_group_size)
    image = &with_sub_group_size(*image, size);
  return static_cast<const cl::OpenclExecutable&>(general_executable_for(target, *image)).handle();
}

/// Throws `failure` for whatever the driver refuses.
detail::BundlePtr new_bundle(const context& owner, const std::vector<device>& devices, errc failure,
                             const auto& fill) {
  cl::native_context(owner);
  const detail::BundlePtr bundle = detail::make_bundle(owner, devices, {});
  try {
    fill(*bundle);
  } catch (const cliffless::Error& error) {
    throw exception(failure, error.what());
  }
  return bundle;
}

detail::BundlePtr bundle_with(const std::vector<_cl_kernel*>& kernels, const context& owner,
                              const std::vector<device>& devices, errc failure) {
  return new_bundle(owner, devices, failure, [&](detail::Bundle& bundle) {
    for (cl::KernelHandle member : kernels) {
      add_program(bundle, program_of(member));
      bundle.opencl_kernels.push_back(cl::share(member));
    }
  });
}

} // namespace

detail::BundlePtr detail::bundle_of(const std::vector<_cl_program*>& natives, bundle_state state,
                                    const context& owner, const std::vector<device>& devices,
                                    errc failure) {
  return new_bundle(owner, devices, failure, [&](Bundle& bundle) {
    for (cl::ProgramHandle program : natives) add_program(bundle, program);
    advance_programs(bundle, state);
  });
}

kernel_bundle<bundle_state::executable>
opencl::create_bundle(const context& owner, const std::vector<device>& devices,
                      const std::vector<_cl_kernel*>& kernels) {
  return Internals::wrap<kernel_bundle<bundle_state::executable>>(
      bundle_with(kernels, owner, devices, errc::build));
}

kernel detail::kernel_of(_cl_kernel* native, const context& owner) {
  const BundlePtr bundle = bundle_with({native}, owner, owner.get_devices(), errc::invalid);
  return Internals::wrap<kernel>(std::pair(bundle, &bundle->opencl_entry));
}

_cl_kernel* detail::opencl_handles(const kernel& object) {
  const auto bundle = object.get_kernel_bundle();
  cl::native_context(bundle.get_context());
  return translated([&] {
    cl::KernelHandle own = cl::native_kernel(object);
    return cl::retained(
        own ? own : general_variant(*Internals::state(object), *Internals::state(bundle)));
  });
}

std::vector<_cl_program*> detail::opencl_handles(const AnyBundle& object) {
  const Bundle& bundle = *Internals::state(object);
  cl::native_context(bundle.owner);
  return translated([&] {
    std::vector<cl::Ref<_cl_program>> programs = bundle.opencl_programs;
    for (const kernel_id& id : bundle.kernels)
      programs.push_back(cl::share(program_of(general_variant(id, bundle))));
    return cl::retained(programs);
  });
}

CLIFFLESS_END_SYCL
