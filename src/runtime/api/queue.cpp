// Queues and events.
#include "devices/opencl/device.hpp"
#include "runtime/api/interop.hpp"
#include "runtime/graph/submit.hpp"
#include "runtime/usm/memory_pool.hpp"

#include <sycl/queue.hpp>

CLIFFLESS_BEGIN_SYCL

using cliffless::Event;
using cliffless::translated;
using detail::Internals;

namespace {

std::shared_ptr<cliffless::Queue> create_queue(const std::shared_ptr<cliffless::Context>& owner,
                                               cliffless::Device& target,
                                               const async_handler& on_error,
                                               const property_list& properties) {
  owner->check_member(target);
  // Now, so that its work at exit comes after the destructor of any global that holds this queue.
  cliffless::scheduler();
  return translated([&] {
    cliffless::prepare_first_kernels();
    auto state = std::make_shared<cliffless::Queue>(owner, target, on_error, properties);
    if (owner->opencl_context)
      state->opencl_queue = cliffless::opencl::create_queue(
          owner->opencl_context.get(), cliffless::opencl::context_of(target).device);
    return state;
  });
}

void expect_execution(const Event& state) {
  if (state.is_recorded)
    throw exception(errc::invalid, "the event stands for a node of a graph, and so has no status "
                                   "or times, and cannot be waited for");
}

const cliffless::Profile& profile_of(const Event& state) {
  expect_execution(state);
  if (!state.profile)
    throw exception(errc::invalid,
                    "the event's queue was not constructed with property::queue::enable_profiling, "
                    "or its graph not finalized with property::graph::enable_profiling");
  return *state.profile;
}

std::uint64_t start_of(const cliffless::Profile& profile) {
  return profile.earlier_start ? translated(profile.earlier_start) : profile.first_part->start;
}

} // namespace

queue::queue(const device& target, const async_handler& on_error, const property_list& properties)
    : Handle(create_queue(cliffless::platform_of(*Internals::state(target)).default_context,
                          *Internals::state(target), on_error, properties)) {}

queue::queue(const context& owner, const device& target, const async_handler& on_error,
             const property_list& properties)
    : Handle(
          create_queue(Internals::state(owner), *Internals::state(target), on_error, properties)) {}

context queue::get_context() const { return Internals::wrap<context>(state_->context); }
device queue::get_device() const { return Internals::wrap<device>(&state_->device); }
const property_list& queue::properties() const noexcept { return state_->properties; }

event queue::submit_group(void* function, void (*call)(void*, handler&)) {
  // It outlasts the group, which may hold the last reference to an event of another thread.
  std::optional<cliffless::tsan::IgnoreAccesses> ignored;
  cliffless::CommandGroup group(*state_);
  auto collector = Internals::wrap<handler>(&group);
  call(function, collector);
  ignored.emplace();
  cliffless::EventPtr submitted = translated([&] {
    return cliffless::graph::is_in_use.load(std::memory_order_relaxed)
               ? cliffless::graph::submit(group, state_)
               : group.submit();
  });
  if (state_->opencl_queue) submitted->opencl_context = state_->context->opencl_context;
  return Internals::wrap<event>(std::move(submitted));
}

void queue::wait() const {
  if (state_->recorder)
    throw exception(errc::invalid, "a queue cannot be waited for while a graph records it");
  translated([&] {
    state_->wait();
    if (state_->opencl_queue) cliffless::opencl::loader().clFinish(state_->opencl_queue.get());
    cliffless::MemoryPool::trim_all();
  });
}

void queue::wait_and_throw() const {
  wait();
  throw_asynchronous();
}

void queue::throw_asynchronous() const { state_->errors->deliver(); }

event queue::ext_oneapi_submit_barrier() {
  return submit([](handler& group) { group.ext_oneapi_barrier(); });
}

event queue::ext_oneapi_submit_barrier(const std::vector<event>& events) {
  return submit([&](handler& group) { group.ext_oneapi_barrier(events); });
}

event queue::memcpy(void* to, const void* from, std::size_t bytes,
                    const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) { group.memcpy(to, from, bytes); });
}

event queue::ext_oneapi_memcpy2d(void* to, std::size_t to_pitch, const void* from,
                                 std::size_t from_pitch, std::size_t width, std::size_t height,
                                 const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) {
    group.ext_oneapi_memcpy2d(to, to_pitch, from, from_pitch, width, height);
  });
}

event queue::ext_oneapi_memset2d(void* to, std::size_t pitch, int value, std::size_t width,
                                 std::size_t height, const detail::Dependencies& after) {
  return submit_after(
      after, [&](handler& group) { group.ext_oneapi_memset2d(to, pitch, value, width, height); });
}

event queue::memset(void* to, int value, std::size_t bytes, const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) { group.memset(to, value, bytes); });
}

event queue::prefetch(const void* address, std::size_t bytes, const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) { group.prefetch(address, bytes); });
}

event queue::mem_advise(const void* address, std::size_t bytes, int advice,
                        const detail::Dependencies& after) {
  return submit_after(after, [&](handler& group) { group.mem_advise(address, bytes, advice); });
}

event::event() : Handle(std::make_shared<Event>(Event::State::complete)) {}

std::vector<event> event::get_wait_list() const {
  std::vector<event> events;
  for (const std::weak_ptr<Event>& dependency : state_->wait_list)
    if (cliffless::EventPtr alive = dependency.lock())
      events.push_back(Internals::wrap<event>(std::move(alive)));
  return events;
}

void event::wait() const {
  expect_execution(*state_);
  translated([&] {
    state_->wait();
    cliffless::scheduler().host_tasks.await_captures(
        [&](const Event& task) { return &task == state_.get(); });
    cliffless::MemoryPool::trim_all();
  });
}

void event::wait(const std::vector<event>& events) {
  for (const event& member : events) member.wait();
}

void event::wait_and_throw() const {
  wait();
  if (const auto errors = state_->errors.lock()) errors->deliver();
  for (const event& dependency : get_wait_list())
    if (const auto errors = dependency.state_->errors.lock()) errors->deliver();
}

void event::wait_and_throw(const std::vector<event>& events) {
  wait(events);
  for (const event& member : events) member.wait_and_throw();
}

info::event_command_status event::query(info::event::command_execution_status) const {
  using enum info::event_command_status;
  expect_execution(*state_);
  if (state_->holder) state_->holder->note_wait();
  if (state_->may_be_held()) state_->holder->flush();
  if (state_->state() == Event::State::deferred) return submitted;
  // Asking the stream itself lets a program that polls learn that the device has failed.
  if (const cliffless::PooledStream* stream = state_->stream())
    return translated([&] { return stream->done(state_->ticket()); }) ? complete : running;
  return state_->is_done() ? complete : running;
}

std::uint64_t event::time_of(info::event_profiling::command_submit) const {
  return profile_of(*state_).submitted;
}

// A device's clock is only estimated from the host's, so the three times are put in order.

std::uint64_t event::time_of(info::event_profiling::command_start) const {
  const cliffless::Profile& profile = profile_of(*state_);
  wait();
  return std::max(profile.submitted, start_of(profile));
}

std::uint64_t event::time_of(info::event_profiling::command_end) const {
  const std::uint64_t start = time_of(info::event_profiling::command_start{});
  const cliffless::Profile& profile = *state_->profile;
  const std::uint64_t own_start = start_of(profile);
  return start + (std::max(profile.last_part->end, own_start) - own_start);
}

CLIFFLESS_END_SYCL
