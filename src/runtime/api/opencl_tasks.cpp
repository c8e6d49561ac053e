// Host tasks that call OpenCL, and launches of OpenCL kernels. Such a launch is a host task too if
// it goes into a queue that is none of our streams.
#include "devices/opencl/device.hpp"
#include "runtime/api/interop.hpp"

using cliffless::translated;
using sycl::detail::Internals;
namespace cl = cliffless::opencl;

namespace cliffless::opencl {

namespace {

QueueHandle queue_of(PooledStream& stream) {
  return static_cast<QueueHandle>(stream.device_stream().native_handles().stream);
}

} // namespace

NativeTask::NativeTask(Queue& queue)
    : context(native_context(*queue.context, queue.device)),
      queue(queue.opencl_queue ? queue.opencl_queue.get() : queue_of(queue.stream)),
      kept_context_(queue.context->opencl_context), kept_queue_(queue.opencl_queue) {}

MemoryHandle NativeTask::memory_object(const NativeMemory& memory) {
  const std::lock_guard lock(mutex_);
  const AddressRange range = AddressRange::of(memory.address, memory.bytes);
  for (auto& [other, copy] : copies_) {
    const AddressRange taken = AddressRange::of(other.address, other.bytes);
    if (taken == range) {
      other.writes |= memory.writes;
      return copy.get();
    }
    if (taken.overlaps(range) && (other.writes || memory.writes))
      throw Error(Error::Kind::invalid, "overlapping buffers have no cl_mem if one is written");
  }
  if (memory.bytes == 0) return nullptr;
  return copies_.emplace_back(memory, create_buffer(context, {range.data(), memory.bytes}))
      .second.get();
}

void NativeTask::finish() {
  loader().clFinish(queue);
  for (const auto& [memory, copy] : std::exchange(copies_, {}))
    if (memory.writes)
      read_buffer(copy.get(), {static_cast<std::byte*>(memory.address), memory.bytes});
}

namespace {

using Kind = NativeArgument::Kind;

struct NativeLaunch {
  void operator()(const sycl::interop_handle& handle) const {
    if (std::ranges::count(range.global, 0) > 0) return;
    const InteropState& interop = *Internals::state(handle);
    translated([&] {
      // A kernel object holds the arguments of its next launch.
      static constinit std::mutex mutex;
      const std::lock_guard lock(mutex);
      for (const NativeArgument& argument : arguments) pass(argument, interop);
      loader().clEnqueueNDRangeKernel(
          interop.opencl ? interop.opencl->queue : queue_of(*interop.stream), kernel.get(),
          range.dimensions, range.offset, range.global, range.local[0] == 0 ? nullptr : range.local,
          0, nullptr, nullptr);
    });
  }

  void pass(const NativeArgument& argument, const InteropState& interop) const {
    const Api& api = context_of(interop.stream->device()).api;
    const auto by_value = [&](const void* value, std::size_t bytes) {
      api.clSetKernelArg(kernel.get(), argument.index, bytes, value);
    };
    if (argument.kind == Kind::local_memory) return by_value(nullptr, argument.bytes);
    if (argument.kind == Kind::value || argument.kind == Kind::memory_object)
      return by_value(argument.value.data(), argument.bytes);
    if (argument.kind == Kind::accessor && interop.has_buffers_on_host) {
      MemoryHandle memory =
          argument.binding ? interop.opencl->memory_object(interop.buffers.at(argument.binding))
                           : nullptr;
      return by_value(static_cast<const void*>(&memory), sizeof(void*));
    }
    api.clSetKernelArgMemPointerINTEL(
        kernel.get(), argument.index,
        argument.binding ? interop.buffers.at(argument.binding).address : argument.pointer);
  }

  Ref<_cl_kernel> kernel;
  NativeRange range;
  std::vector<NativeArgument> arguments;
  std::vector<const void*> pointers;          ///< By which `free` knows to wait for the launch.
  std::vector<Ref<_cl_mem>> memory_objects{}; ///< The program may release its own references.
};

} // namespace
} // namespace cliffless::opencl

CLIFFLESS_BEGIN_SYCL

std::vector<_cl_mem*> interop_handle::opencl_memory(const cliffless::Binding* binding) const {
  memory(backend::opencl, binding);
  return translated([&] {
    _cl_mem* object = state_->opencl->memory_object(state_->buffers.at(binding));
    return object ? std::vector{object} : std::vector<_cl_mem*>();
  });
}

void handler::add_argument(cliffless::NativeArgument argument) {
  if (state_->device().properties().native_api != cliffless::NativeApi::opencl)
    throw exception(errc::invalid, "only a native or built-in kernel can be given arguments, and "
                                   "the device has none");
  if (argument.kind == cl::Kind::pointer && state_->queue().context->opencl_context &&
      !state_->device().native_allocation(argument.pointer).empty())
    throw exception(errc::invalid, "a kernel in a cl_context of the program's cannot reach SYCL's "
                                   "USM: use a buffer, or the context that get_native gives");
  state_->require(argument.binding);
  state_->native_arguments.push_back(std::move(argument));
}

namespace {

void define_launch(cliffless::CommandGroup& group, const kernel& object,
                   const cliffless::NativeRange& range) {
  cl::KernelHandle native = cl::native_kernel(object);
  if (!native)
    throw exception(errc::invalid,
                    "only a native or built-in kernel can be launched by its sycl::kernel");
  cliffless::Queue& queue = group.queue();
  if (translated([&] {
        return cl::loader().clGetKernelInfo.value<cl::ContextHandle>(native,
                                                                     cl::KernelObjectInfo::context);
      }) != cl::native_context(*queue.context, queue.device))
    throw exception(errc::invalid, "the kernel has another context than the queue");
  for (int axis = 0; range.has_groups && axis < range.dimensions; ++axis)
    if (range.global[axis] > 0 &&
        (range.local[axis] == 0 || range.global[axis] % range.local[axis] != 0))
      throw exception(errc::nd_range, "the global range is no multiple of the local range");

  cl::NativeLaunch launch{translated([&] { return cl::share(native); }),
                          range,
                          std::exchange(group.native_arguments, {}),
                          {}};
  const std::uint32_t count = object.get_info<info::kernel::num_args>();
  for (const cliffless::NativeArgument& argument : launch.arguments) {
    if (static_cast<std::uint32_t>(argument.index) >= count)
      throw exception(errc::kernel_argument, "the kernel has " + std::to_string(count) +
                                                 " arguments, and none with the index " +
                                                 std::to_string(argument.index));
    if (argument.kind == cl::Kind::pointer) launch.pointers.push_back(argument.pointer);
    if (argument.kind == cl::Kind::memory_object && argument.pointer)
      launch.memory_objects.push_back(translated([&] {
        return cl::share(static_cast<cl::MemoryHandle>(const_cast<void*>(argument.pointer)));
      }));
  }
  if (!queue.opencl_queue)
    return set_stream_command(group, cliffless::make_host_work<interop_handle>(std::move(launch)));
  const auto captures = std::as_bytes(std::span(launch.pointers));
  auto interop = std::make_shared<cliffless::InteropState>(&queue.stream);
  interop->has_buffers_on_host = queue.context->opencl_context != nullptr;
  set_native_task(group, std::move(interop),
                  cliffless::make_host_work<interop_handle>(std::move(launch)), captures);
}

} // namespace

void handler::set_native_launch(const kernel& object, const cliffless::NativeRange& range) {
  const auto define = [object](cliffless::CommandGroup& group,
                               const cliffless::NativeRange& sizes) {
    define_launch(group, object, sizes);
  };
  state_->set_native_operation(cliffless::graph::NodeType::kernel, {define, range});
}

CLIFFLESS_END_SYCL
