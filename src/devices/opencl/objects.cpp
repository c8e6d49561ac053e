#include "devices/opencl/objects.hpp"

#include "support/error.hpp"

#include <algorithm>

namespace cliffless::opencl {
namespace {

ContextHandle context_of(MemoryHandle buffer) {
  return loader().clGetMemObjectInfo.value<ContextHandle>(buffer, MemoryInfo::context);
}

Ref<_cl_command_queue> any_queue(ContextHandle context) {
  return create_queue(
      context, loader().clGetContextInfo.list<DeviceHandle>(context, ContextInfo::devices).at(0));
}

bool restricts_host(MemoryHandle buffer) {
  return loader().clGetMemObjectInfo.value<Bits>(buffer, MemoryInfo::flags) & mem_host_restrictions;
}

void copy_buffer(MemoryHandle to, MemoryHandle from, std::size_t bytes) {
  const Ref<_cl_command_queue> queue = any_queue(context_of(to));
  loader().clEnqueueCopyBuffer(queue.get(), from, to, 0, 0, bytes, 0, nullptr, nullptr);
  loader().clFinish(queue.get());
}

void with_log(ProgramHandle program, std::span<const DeviceHandle> devices, const auto& step) try {
  step();
} catch (const Error& error) {
  std::string message = error.what();
  if (program)
    message += "\n" + loader().clGetProgramBuildInfo.text(program, devices.front(), BuildInfo::log);
  throw Error(Error::Kind::build, message);
}

} // namespace

const Loader& loader() {
  static const auto* const instance = new Loader("libOpenCL.so.1");
  return *instance;
}

Ref<_cl_command_queue> create_queue(ContextHandle context, DeviceHandle device) {
  constexpr Bits properties[] = {queue_properties, queue_profiling_enable, 0};
  return adopt(loader().clCreateCommandQueueWithProperties(context, device, properties));
}

Ref<_cl_mem> create_buffer(ContextHandle context, std::span<const std::byte> contents) {
  return adopt(
      loader().clCreateBuffer(context, mem_copy_host_ptr, contents.size(), contents.data()));
}

void read_buffer(MemoryHandle buffer, std::span<std::byte> to) {
  Ref<_cl_mem> readable = share(buffer);
  if (restricts_host(buffer)) {
    readable = adopt(loader().clCreateBuffer(context_of(buffer), 0, to.size(), nullptr));
    copy_buffer(readable.get(), buffer, to.size());
  }
  loader().clEnqueueReadBuffer(any_queue(context_of(buffer)).get(), readable.get(),
                               /*blocking=*/true, 0, to.size(), to.data(), 0, nullptr, nullptr);
}

void write_buffer(MemoryHandle buffer, std::span<const std::byte> from) {
  copy_buffer(buffer, create_buffer(context_of(buffer), from).get(), from.size());
}

void compile_program(ProgramHandle program, std::span<const DeviceHandle> devices) {
  with_log(program, devices, [&] {
    loader().clCompileProgram(program, devices.size(), devices.data(), "", 0, nullptr, nullptr,
                              nullptr, nullptr);
  });
}

void build_program(ProgramHandle program, std::span<const DeviceHandle> devices,
                   const char* options) {
  with_log(program, devices, [&] {
    loader().clBuildProgram(program, devices.size(), devices.data(), options, nullptr, nullptr);
  });
}

Ref<_cl_program> link_programs(const std::vector<Ref<_cl_program>>& programs,
                               std::span<const DeviceHandle> devices) {
  std::vector<ProgramHandle> parts(programs.size());
  std::ranges::transform(programs, parts.begin(), &Ref<_cl_program>::get);
  Status status = Status::success;
  // A failed link may still give a program, for its log.
  ProgramHandle handle = loader().clLinkProgram.unchecked(
      loader().clGetProgramInfo.value<ContextHandle>(parts.front(), ProgramInfo::context),
      devices.size(), devices.data(), "", parts.size(), parts.data(), nullptr, nullptr, &status);
  const Ref<_cl_program> linked = handle ? adopt(handle) : nullptr;
  with_log(handle, devices, [&] { check(status, loader().clLinkProgram.name); });
  return linked;
}

} // namespace cliffless::opencl
