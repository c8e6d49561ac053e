// Back ends, and their native objects.
#include "runtime/api/interop.hpp"

#include "memory/block_pool.hpp"
#include "memory/columns/columns.hpp"

#include <ostream>

CLIFFLESS_BEGIN_SYCL

using cliffless::expect_backend;
using cliffless::PooledStream;
using detail::Internals;

namespace {

backend backend_of(const cliffless::Device& device) {
  switch (device.properties().native_api) {
  case cliffless::NativeApi::none: return backend::ext_cliffless_cpu;
  case cliffless::NativeApi::cuda: return backend::ext_oneapi_cuda;
  case cliffless::NativeApi::hip: return backend::ext_oneapi_hip;
  case cliffless::NativeApi::opencl: return backend::opencl;
  }
}

std::string name_of(backend which) {
  switch (which) {
  case backend::opencl: return "opencl";
  case backend::ext_oneapi_cuda: return "ext_oneapi_cuda";
  case backend::ext_oneapi_level_zero: return "ext_oneapi_level_zero";
  case backend::ext_oneapi_hip: return "ext_oneapi_hip";
  case backend::ext_cliffless_cpu: break;
  }
  return "ext_cliffless_cpu";
}

/// The queue whose native command this thread is running, and the stream that it goes into.
struct RunningCommand {
  const cliffless::Queue* queue;
  PooledStream* stream;
};
constinit thread_local RunningCommand running_command{};

cliffless::NativeHandles take_handles(backend expected, PooledStream& stream) {
  expect_backend(expected, stream.device());
  return cliffless::translated([&] {
    cliffless::note_native_handle(expected, "a native handle");
    return stream.device_stream().native_handles();
  });
}

cliffless::NativeHandles take_handles(backend expected, cliffless::Device& device) {
  return cliffless::translated([&] {
    return take_handles(expected, PooledStream::internal(device, PooledStream::Purpose::transfers));
  });
}

template <typename Object> std::intptr_t retained(const cliffless::opencl::Ref<Object>& object) {
  return std::bit_cast<std::intptr_t>(
      cliffless::translated([&] { return cliffless::opencl::retained(object.get()); }));
}

template <typename Handle>
device find_device(backend which, Handle cliffless::NativeHandles::* kind, Handle wanted,
                   const char* otherwise) {
  for (const auto devices : {cliffless::available_devices, cliffless::further_devices}) {
    for (cliffless::Device* candidate : cliffless::translated(devices).devices)
      if (backend_of(*candidate) == which && take_handles(which, *candidate).*kind == wanted)
        return Internals::wrap<device>(candidate);
    if (which == backend::ext_oneapi_cuda) break;
  }
  throw exception(errc::invalid, otherwise);
}

} // namespace

std::ostream& operator<<(std::ostream& out, backend which) { return out << name_of(which); }

backend device::get_backend() const noexcept { return backend_of(*state_); }
backend platform::get_backend() const noexcept { return backend_of(*state_->devices.front()); }
backend context::get_backend() const noexcept { return backend_of(*state_->devices.front()); }
backend queue::get_backend() const noexcept { return backend_of(state_->device); }
backend event::get_backend() const noexcept {
  const std::vector<cliffless::Device*>& all = cliffless::available_devices().devices;
  if (state_->device) return backend_of(*state_->device);
  return all.empty() ? backend::ext_cliffless_cpu : backend_of(*all.front());
}

std::intptr_t detail::native(backend expected, const platform& object) {
  return std::bit_cast<std::intptr_t>(
      take_handles(expected, *Internals::state(object)->devices.front()).platform);
}

std::intptr_t detail::native(backend expected, const device& object) {
  return take_handles(expected, *Internals::state(object)).device;
}

std::intptr_t detail::native(backend expected, const context& object) {
  cliffless::Device& first = *Internals::state(object)->devices.front();
  void* context = take_handles(expected, first).context;
  if (const auto& own = Internals::state(object)->opencl_context) return retained(own);
  cliffless::translated([&] { first.retain_native({.context = context}); });
  return std::bit_cast<std::intptr_t>(context);
}

std::intptr_t detail::native(backend expected, const queue& object) {
  cliffless::Queue& state = *Internals::state(object);
  // The queue is busy with that very command.
  if (running_command.queue == &state)
    return std::bit_cast<std::intptr_t>(take_handles(expected, *running_command.stream).stream);
  void* stream = take_handles(expected, state.stream).stream;
  if (state.opencl_queue) return retained(state.opencl_queue);
  cliffless::translated([&] { state.share_stream(); });
  cliffless::translated([&] { state.device.retain_native({.stream = stream}); });
  return std::bit_cast<std::intptr_t>(stream);
}

device detail::device_of(int native_device) {
  return find_device<std::intptr_t>(backend::ext_oneapi_cuda, &cliffless::NativeHandles::device,
                                    native_device,
                                    "the CUdevice is none of the devices that Cliffless can use");
}

device detail::device_of(CUctx_st* native_context) {
  return find_device<void*>(
      backend::ext_oneapi_cuda, &cliffless::NativeHandles::context, native_context,
      "the CUcontext is not the primary context of a device that Cliffless can use");
}

device detail::hip_device_of(int native_device) {
  return find_device<std::intptr_t>(
      backend::ext_oneapi_hip, &cliffless::NativeHandles::device, native_device,
      "the hipDevice_t is none of the devices that Cliffless can use");
}

device detail::device_of(ihipCtx_t* native_context) {
  return find_device<void*>(backend::ext_oneapi_hip, &cliffless::NativeHandles::context,
                            native_context,
                            "the hipCtx_t is not that of a device that Cliffless can use");
}

device detail::device_of(_cl_platform_id* native_platform) {
  return find_device<void*>(backend::opencl, &cliffless::NativeHandles::platform, native_platform,
                            "the cl_platform_id has none of the devices that Cliffless can use");
}

device detail::device_of(_cl_device_id* native_device) {
  return find_device(backend::opencl, &cliffless::NativeHandles::device,
                     std::bit_cast<std::intptr_t>(native_device),
                     "the cl_device_id is none of the devices that Cliffless can use");
}

backend interop_handle::get_backend() const noexcept {
  return backend_of(state_->stream->device());
}

device interop_handle::target_device() const {
  return Internals::wrap<device>(&state_->stream->device());
}

void* interop_handle::memory(backend expected, const cliffless::Binding* binding) const {
  expect_backend(expected, state_->stream->device());
  const auto found = state_->buffers.find(binding);
  if (found == state_->buffers.end())
    throw exception(errc::invalid, "the accessor is not required by the host task's command group");
  return found->second.address;
}

void* interop_handle::stream(backend expected) const {
  void* own = take_handles(expected, *state_->stream).stream;
  return state_->opencl ? state_->opencl->queue : own;
}

void* interop_handle::device_context(backend expected) const {
  void* own = take_handles(expected, *state_->stream).context;
  return state_->opencl ? state_->opencl->context : own;
}

void handler::set_interop_task(std::unique_ptr<cliffless::Work<interop_handle>> work) {
  const auto define = [work = std::shared_ptr(std::move(work))](cliffless::CommandGroup& group,
                                                                const auto&) {
    auto interop = std::make_shared<cliffless::InteropState>(&group.queue().stream);
    interop->has_buffers_on_host = backend_of(group.device()) == backend::opencl;
    set_native_task(group, std::move(interop), share_work(work), captures_of(*work));
  };
  state_->set_native_operation(cliffless::graph::NodeType::host_task, {define});
}

void handler::set_native_command(std::unique_ptr<cliffless::Work<interop_handle>> work) {
  constexpr auto type = cliffless::graph::NodeType::native_command;
  if (!state_->device().properties().takes_native_commands) {
    set_interop_task(std::move(work));
    state_->type = type;
    return;
  }
  const auto define = [work = std::shared_ptr(std::move(work))](cliffless::CommandGroup& group,
                                                                const auto&) {
    set_stream_command(group, share_work(work));
  };
  state_->set_native_operation(type, {define});
}

CLIFFLESS_END_SYCL

namespace cliffless {

void expect_backend(sycl::backend expected, const Device& device) {
  if (const sycl::backend own = sycl::backend_of(device); own != expected)
    throw sycl::exception(sycl::errc::backend_mismatch,
                          device.properties().name + " has the back end " + sycl::name_of(own) +
                              ", not " + sycl::name_of(expected));
}

void note_native_handle(sycl::backend owner, const std::string& what) {
  // The calls to any other driver are watched, and the CPU's memory traps all accesses.
  if (owner == sycl::backend::opencl) columns::disable("the program took " + what);
  block_pool::allow_for_native_work();
}

void set_native_task(CommandGroup& group, std::shared_ptr<InteropState> interop,
                     std::unique_ptr<Work<sycl::interop_handle>> work,
                     std::span<const std::byte> captures) {
  translated([&] { note_native_handle(sycl::backend_of(group.device()), "an interop_handle"); });
  if (sycl::backend_of(group.device()) == sycl::backend::opencl)
    interop->opencl = std::make_shared<opencl::NativeTask>(group.queue());
  auto task = make_host_work([interop, work = std::move(work)] {
    const auto handle = sycl::Internals::wrap<sycl::interop_handle>(interop.get());
    std::exception_ptr failure;
    translated([&] {
      interop->stream->device_stream().run_native([&] {
        try {
          work->run(handle);
        } catch (...) {
          failure = std::current_exception();
        }
      });
      if (interop->opencl) interop->opencl->finish();
    });
    // The program's own exception goes to its handler as it was thrown.
    if (failure) std::rethrow_exception(failure);
  });
  group.set_operation<HostTask>(std::move(task), captures);
  group.set_interop_state(std::move(interop));
}

void set_stream_command(CommandGroup& group, std::unique_ptr<Work<sycl::interop_handle>> work) {
  translated([&] { note_native_handle(sycl::backend_of(group.device()), "an interop_handle"); });
  auto interop = std::make_shared<InteropState>();
  group.set_operation<NativeCommand>(
      [interop, work = std::shared_ptr(std::move(work)), queue = &group.queue(),
       errors = std::weak_ptr(group.queue().errors)](PooledStream& stream) {
        interop->stream = &stream;
        const sycl::RunningCommand outer = std::exchange(sycl::running_command, {queue, &stream});
        try {
          work->run(sycl::Internals::wrap<sycl::interop_handle>(interop.get()));
        } catch (...) {
          // What it has enqueued so far still runs.
          if (const std::shared_ptr sink = errors.lock())
            sink->report({std::current_exception()});
          else
            report_current_exception(nullptr);
        }
        sycl::running_command = outer;
      });
  group.set_interop_state(std::move(interop));
}

} // namespace cliffless
