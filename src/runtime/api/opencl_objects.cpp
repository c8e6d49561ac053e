// Contexts, queues, events and buffers that are shared with OpenCL.
//
// SYCL's own kernels and memory stay in the device's own context. A context or a queue of the
// program's serves its OpenCL kernels and host tasks, and data goes there by copies.
#include "devices/opencl/device.hpp"
#include "os/lifecycle.hpp"
#include "runtime/api/interop.hpp"
#include "runtime/scheduler/mutex_delegation.hpp"

#include <llvm/ADT/StringExtras.h>

using cliffless::translated;
using sycl::detail::Internals;
namespace cl = cliffless::opencl;

namespace cliffless::opencl {

ContextHandle native_context(const cliffless::Context& owner, Device& device) {
  expect_backend(sycl::backend::opencl, device);
  return owner.opencl_context ? owner.opencl_context.get() : context_of(device).handle;
}

ContextHandle native_context(const sycl::context& owner) {
  return native_context(*Internals::state(owner), *Internals::state(owner)->devices.front());
}

void expect_context(ContextHandle actual, const sycl::context& owner, const char* type) {
  const cliffless::Context& state = *Internals::state(owner);
  if (std::ranges::none_of(
          state.devices, [&](Device* device) { return native_context(state, *device) == actual; }))
    throw sycl::exception(sycl::errc::invalid,
                          std::string("the ") + type + " belongs to another context");
}

std::vector<DeviceHandle> native_devices(const std::vector<sycl::device>& devices) {
  std::vector<DeviceHandle> handles;
  for (const sycl::device& member : devices) {
    expect_backend(sycl::backend::opencl, *Internals::state(member));
    handles.push_back(context_of(*Internals::state(member)).device);
  }
  return handles;
}

namespace {

/// For the program's own handles, on which a failure of the driver is a bad argument.
decltype(auto) with_argument(const sycl::context& owner, const auto& work) {
  native_context(owner);
  return translated([&] {
    try {
      return work(loader());
    } catch (const Error& error) {
      throw Error(Error::Kind::invalid, error.what());
    }
  });
}

/// The native events that one of ours still waits for.
struct Countdown {
  EventPtr event;
  std::shared_ptr<ErrorSink> errors;
  std::atomic<std::size_t> left;
};

/// The events from native ones. Some may be complete.
struct ImportedEvents {
  std::mutex mutex;
  std::vector<std::weak_ptr<Event>> all;
};

void note_imported(const EventPtr& event) {
  auto& [mutex, all] = os::immortal<ImportedEvents>();
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const std::weak_ptr<Event>& earlier) {
    const EventPtr alive = earlier.lock();
    return !alive || alive->is_under_way();
  });
  all.push_back(event);
}

/// Whether a command waits for a host accessor or a native event, which the program may end later.
bool is_held_back(const Event& event) {
  auto& [mutex, all] = os::immortal<ImportedEvents>();
  std::unique_lock lock(mutex);
  std::vector<std::weak_ptr<Event>> causes = all;
  lock.unlock();
  llvm::append_range(causes, event.host_accesses);
  return std::ranges::any_of(causes, [&](const std::weak_ptr<Event>& weak) {
    const EventPtr cause = weak.lock();
    return cause && event.depends_on(*cause);
  });
}

/// A callback must not call much of the driver, so a thread of ours issues what has waited.
void count_down(EventHandle, std::int32_t status, void* argument) noexcept {
  const std::unique_ptr<std::shared_ptr<Countdown>> own(
      static_cast<std::shared_ptr<Countdown>*>(argument));
  Countdown& countdown = **own;
  run_and_report(countdown.errors.get(), [&] { check(Status{status}, "an event's command"); });
  if (--countdown.left > 0) return;
  auto complete = [event = countdown.event] { scheduler().complete_after(event, {}); };
  run_and_report(countdown.errors.get(),
                 [&] { scheduler().submit(host_command(make_host_work(complete), {})); });
}

bool lists(const std::string& extensions, const std::string& extension) {
  return !extension.empty() && llvm::is_contained(llvm::split(extensions, ' '), extension);
}

} // namespace
} // namespace cliffless::opencl

CLIFFLESS_BEGIN_SYCL

context detail::context_of(_cl_context* native, const async_handler& on_error) {
  if (!native) throw exception(errc::invalid, "the cl_context is null");
  std::vector<device> devices;
  for (cl::DeviceHandle member : translated([&] {
         return cl::loader().clGetContextInfo.list<cl::DeviceHandle>(native,
                                                                     cl::ContextInfo::devices);
       }))
    devices.push_back(device_of(member));
  const context result(devices, on_error);
  if (cl::native_context(result) != native)
    Internals::state(result)->opencl_context = translated([&] { return cl::share(native); });
  return result;
}

queue detail::queue_of(_cl_command_queue* native, const context& owner,
                       const async_handler& on_error) {
  return cl::with_argument(owner, [&](const cl::Loader& api) {
    using enum cl::QueueInfo;
    const auto& query = api.clGetCommandQueueInfo;
    cl::expect_context(query.value<cl::ContextHandle>(native, context), owner, "cl_command_queue");
    const cl::Bits kind = query.value<cl::Bits>(native, properties);
    const property::queue::in_order ordered;
    const property::queue::enable_profiling profiled;
    const bool is_ordered = !(kind & cl::queue_out_of_order);
    const property_list chosen =
        kind & cl::queue_profiling_enable
            ? (is_ordered ? property_list(ordered, profiled) : property_list(profiled))
            : (is_ordered ? property_list(ordered) : property_list());
    const queue result(owner, device_of(query.value<cl::DeviceHandle>(native, device)), on_error,
                       chosen);
    Internals::state(result)->opencl_queue = cl::share(native);
    return result;
  });
}

event detail::event_of(const std::vector<_cl_event*>& natives, const context& owner) {
  using cliffless::Event;
  return cl::with_argument(owner, [&](const cl::Loader& api) {
    const auto result =
        std::make_shared<Event>(natives.empty() ? Event::State::complete : Event::State::running);
    const auto countdown = std::make_shared<cl::Countdown>(
        result, std::make_shared<cliffless::ErrorSink>(Internals::state(owner)->on_error),
        natives.size());
    result->device = Internals::state(owner)->devices.front();
    result->errors = countdown->errors;
    cl::note_imported(result);
    for (cl::EventHandle native : natives) {
      result->opencl_events.push_back(cl::share(native));
      // Its command might never start otherwise.
      if (auto* source = api.clGetEventInfo.value<cl::QueueHandle>(native, cl::EventInfo::queue))
        api.clFlush(source);
    }
    for (cl::EventHandle native : natives)
      api.clSetEventCallback(native, cl::command_complete, cl::count_down,
                             static_cast<void*>(new std::shared_ptr(countdown)));
    return Internals::wrap<event>(result);
  });
}

/// One of ours becomes a user event, as its command may not be in any queue yet.
std::vector<_cl_event*> detail::opencl_handles(const event& object) {
  const cliffless::EventPtr& state = Internals::state(object);
  if (!state->device) return {};
  cliffless::expect_backend(backend::opencl, *state->device);
  return translated([&] {
    // The program may put a command that waits for the result into the very queue that this command
    // has yet to enter. Neither could then start.
    if (!state->is_under_way() && !cl::is_held_back(*state)) {
      cliffless::scheduler().before_blocking();
      const cliffless::MutexDelegation delegation(state.get());
      state->wait_until_under_way();
    }
    const bool is_done = state->is_done();
    static constinit std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (state->opencl_events.empty()) {
      const cl::Ref<_cl_event> native = cl::adopt(cl::loader().clCreateUserEvent(
          state->opencl_context ? state->opencl_context.get()
                                : cl::context_of(*state->device).handle));
      auto complete = [native] {
        cl::loader().clSetUserEventStatus.unchecked(native.get(), cl::command_complete);
      };
      if (is_done)
        complete();
      else
        cliffless::scheduler().submit(
            cliffless::host_command(cliffless::make_host_work(std::move(complete)), {state}));
      state->opencl_events = {native};
    }
    return cl::retained(state->opencl_events);
  });
}

std::size_t detail::byte_size_of(_cl_mem* native, const context& owner) {
  return cl::with_argument(owner, [&](const cl::Loader& api) {
    const auto& query = api.clGetMemObjectInfo;
    cl::expect_context(query.value<cl::ContextHandle>(native, cl::MemoryInfo::context), owner,
                       "cl_mem");
    if (query.value<cl::Count>(native, cl::MemoryInfo::type) != cl::mem_object_buffer)
      throw exception(errc::invalid, "the cl_mem is no buffer");
    return query.value<std::size_t>(native, cl::MemoryInfo::size);
  });
}

void detail::attach(cliffless::Buffer& buffer, _cl_mem* native, const event& available) {
  using namespace cliffless;
  translated([&] {
    note_native_handle(backend::opencl, "a buffer from OpenCL");
    const cl::Ref<_cl_mem> memory = buffer.opencl_memory = cl::share(native);
    if (buffer.bytes == 0) return;
    Storage& storage = *buffer.storage;
    set_final_data(buffer, [memory, &storage, bytes = buffer.bytes](const void* contents) {
      std::unique_lock lock(buffer_graph_mutex);
      const bool has_changed = storage.writes() > 1;
      lock.unlock();
      if (has_changed)
        cl::write_buffer(memory.get(), {static_cast<const std::byte*>(contents), bytes});
    });

    const std::lock_guard lock(buffer_graph_mutex);
    BufferUse use = buffer.use(/*writes=*/true, /*discards=*/true);
    use.replica = &storage.replica_for(nullptr, use.writes);
    auto read = [memory, to = std::span(use.replica->address, buffer.bytes)] {
      cl::read_buffer(memory.get(), to);
    };
    storage.record(use, scheduler().submit(host_command(make_host_work(std::move(read)),
                                                        {Internals::state(available)})));
  });
}

std::vector<_cl_mem*> detail::opencl_handles(const cliffless::Buffer& object) {
  if (!object.opencl_memory) return {};
  return {translated([&] { return cl::retained(object.opencl_memory.get()); })};
}

bool opencl::has_extension(const platform& owner, const std::string& extension) {
  cliffless::Device& first = *Internals::state(owner)->devices.front();
  cliffless::expect_backend(backend::opencl, first);
  return translated([&] {
    return cl::lists(cl::loader().clGetPlatformInfo.text(cl::context_of(first).platform,
                                                         cl::PlatformInfo::extensions),
                     extension);
  });
}

bool opencl::has_extension(const device& owner, const std::string& extension) {
  cl::DeviceHandle handle = cl::native_devices({owner}).front();
  return translated([&] {
    return cl::lists(cl::loader().clGetDeviceInfo.text(handle, cl::DeviceInfo::extensions),
                     extension);
  });
}

#define CLIFFLESS_DEFINE(Object)                                                                   \
  std::uint32_t opencl::get_reference_count(Object* object) {                                      \
    return translated([&] { return cl::Counting<Object>::count(object); });                        \
  }
CLIFFLESS_FOR_EACH_COUNTED(CLIFFLESS_DEFINE)
#undef CLIFFLESS_DEFINE

std::int32_t opencl::get_error_code(const exception& error) {
  return static_cast<std::int32_t>(cl::status_in(error.what()));
}

CLIFFLESS_END_SYCL
