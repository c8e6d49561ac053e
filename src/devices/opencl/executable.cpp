#include "devices/opencl/executable.hpp"

#include "compiler/interface/opencl_abi.hpp"
#include "devices/opencl/objects.hpp"
#include "support/error.hpp"

namespace cliffless::opencl {
namespace {

/// For a reduction. Enough to hide the latency of memory, as OpenCL does not tell of occupancy.
constexpr std::uint64_t threads_per_compute_unit = 256, least_blocks_per_compute_unit = 4;

using Program = Ref<_cl_program>;

Program build(const Context& context, ProgramHandle handle) {
  const Api& api = context.api;
  Program program = adopt(handle);
  // The host and other devices round these exactly, and so does LLVM when it folds them.
  const bool can_round =
      api.clGetDeviceInfo.value<Bits>(context.device, DeviceInfo::single_fp_config) &
      fp_correctly_rounded_divide_sqrt;
  build_program(handle, {&context.device, 1},
                can_round ? "-cl-fp32-correctly-rounded-divide-sqrt" : "");
  return program;
}

KernelHandle load_kernel(const Context& context, const std::string& binary,
                         const std::string& name) try {
  const Api& api = context.api;
  const char* start = binary.data();
  const std::size_t size = binary.size();
  const Program program =
      build(context, api.clCreateProgramWithBinary(context.handle, 1, &context.device, &size,
                                                   &start, nullptr));
  // The program stays too, as get_native may ask for it.
  KernelHandle kernel = api.clCreateKernel(retained(program.get()), "cliffless_run");
  // The driver cannot see the pointers in a closure, and must keep all that they may reach
  // resident.
  using enum ExecInfo;
  constexpr Count yes = 1;
  for (const ExecInfo kind : {indirect_host_access, indirect_device_access, indirect_shared_access})
    api.clSetKernelExecInfo(kernel, kind, sizeof yes, &yes);
  api.clSetKernelArgMemPointerINTEL(kernel, opencl_abi::failure_flag, context.failure);
  return kernel;
} catch (const Error& error) {
  throw Error(Error::Kind::build, "cannot load kernel " + name + ": " + error.what());
}

std::vector<std::byte> padded(std::span<const std::byte> bytes) {
  std::vector<std::byte> parameter(opencl_abi::passed_bytes(bytes.size()));
  std::ranges::copy(bytes, parameter.begin());
  return parameter;
}

} // namespace

std::string assemble(const Context& context, const std::string& spirv) {
  const Api& api = context.api;
  const Program program =
      build(context, api.clCreateProgramWithIL(context.handle, spirv.data(), spirv.size()));
  std::string binary(
      api.clGetProgramInfo.value<std::size_t>(program.get(), ProgramInfo::binary_sizes), '\0');
  char* start = binary.data();
  api.clGetProgramInfo(program.get(), ProgramInfo::binaries, sizeof start,
                       static_cast<void*>(&start), nullptr);
  return binary;
}

OpenclExecutable::OpenclExecutable(const Context& context, const DeviceProperties& device,
                                   const CompiledKernel& assembled, std::string name)
    : Executable(assembled.plan), context_(context), device_(device),
      kernel_(load_kernel(context, assembled.code, name)),
      limits_{std::move(name), device.max_work_item_sizes,
              std::uint32_t(info<std::size_t>(KernelInfo::work_group_size)),
              device.local_memory_bytes - std::min(info<std::uint64_t>(KernelInfo::local_mem_size),
                                                   device.local_memory_bytes)} {}

Executable::Resources OpenclExecutable::resources() const {
  return {.stack_bytes = std::uint32_t(info<std::uint64_t>(KernelInfo::private_mem_size))};
}

void OpenclExecutable::launch(Commands& commands, LaunchBuffers& buffers,
                              std::span<const std::byte> closure, const Geometry& geometry) const {
  const Api& api = context_.api;
  const Block block = block_for(plan, geometry, limits_);
  LaunchArguments arguments = arguments_for(plan, geometry);
  const auto pass = [&](opencl_abi::Parameter parameter, std::span<const std::byte> bytes) {
    const std::vector<std::byte> value = padded(bytes);
    api.clSetKernelArg(kernel_, parameter, value.size(), value.data());
  };
  const auto start_grid = [&](const Block& blocks) {
    std::array<std::size_t, 3> global{}, local{};
    for (unsigned axis = 0; axis < 3; ++axis)
      global[axis] = blocks[axis] * (local[axis] = block[axis]);
    pass(opencl_abi::launch, std::as_bytes(std::span(&arguments, 1)));
    commands.enqueue(api.clEnqueueNDRangeKernel, kernel_, 3, nullptr, global.data(), local.data());
  };

  const std::lock_guard lock(mutex_);
  try {
    if (plan.closure_by_address) {
      void* copy = commands.reserve(buffers.closure, opencl_abi::passed_bytes(closure.size()));
      commands.upload(copy, padded(closure));
      api.clSetKernelArgMemPointerINTEL(kernel_, opencl_abi::closure, copy);
    } else {
      pass(opencl_abi::closure, closure);
    }
    // OpenCL refuses a size of zero.
    api.clSetKernelArg(kernel_, opencl_abi::local_memory,
                       std::max<std::size_t>(geometry.local_bytes, 1), nullptr);
    if (!plan.blocks_share_tiles())
      return for_each_grid(arguments, opencl_abi::largest_grid, start_grid);

    const std::uint64_t each =
        std::max(threads_per_compute_unit / volume(block), least_blocks_per_compute_unit);
    const ReductionGrid grid(plan, arguments, each * device_.compute_units);
    arguments.reduction_memory = commands.reserve(buffers.reduction, grid.memory_bytes);
    grid.launch(plan, arguments, start_grid);
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot launch kernel " + limits_.kernel_name + ": " + error.what());
  }
}

} // namespace cliffless::opencl
