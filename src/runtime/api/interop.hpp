// What the files on native objects share with each other and with the rest of the API.
#pragma once

#include "devices/opencl/objects.hpp"
#include "runtime/submission/command_group.hpp"

#include <sycl/interop.hpp>

namespace cliffless {

/// Throws errc::backend_mismatch unless the device has that back end.
void expect_backend(sycl::backend expected, const Device& device);

/// Code that the runtime cannot see may use USM pointers from now on. No lock may be held, and the
/// first call may wait for all commands that are in streams.
void note_native_handle(sycl::backend owner, const std::string& what);

/// Makes the group's operation a host task that is complete once all that it enqueues is.
void set_native_task(CommandGroup& group, std::shared_ptr<InteropState> interop,
                     std::unique_ptr<Work<sycl::interop_handle>> work,
                     std::span<const std::byte> captures);
/// Makes it a command whose work only enqueues, and runs when it is the command's turn in a stream.
void set_stream_command(CommandGroup& group, std::unique_ptr<Work<sycl::interop_handle>> work);

namespace opencl {

/// The one that the context was made from, or else the device's own. Both check the back end.
ContextHandle native_context(const cliffless::Context& owner, Device& device);
ContextHandle native_context(const sycl::context& owner);
/// Throws errc::invalid unless an object's context is the native one of `owner`.
void expect_context(ContextHandle actual, const sycl::context& owner, const char* type);

std::vector<DeviceHandle> native_devices(const std::vector<sycl::device>& devices);
/// Null unless the kernel was made from one.
KernelHandle native_kernel(const sycl::kernel& kernel);

/// The queue and the memory objects of a host task. Our buffers are USM, so these are copies.
class NativeTask {
public:
  explicit NativeTask(Queue& queue);

  MemoryHandle memory_object(const NativeMemory& memory);
  /// Waits for the queue, and copies back what the task may have written.
  void finish();

  const ContextHandle context;
  const QueueHandle queue;

private:
  const Ref<_cl_context> kept_context_;
  const Ref<_cl_command_queue> kept_queue_;
  std::mutex mutex_;
  std::vector<std::pair<NativeMemory, Ref<_cl_mem>>> copies_;
};

} // namespace opencl
} // namespace cliffless
