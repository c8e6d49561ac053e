#include "runtime/submission/queue.hpp"

#include "memory/objects/objects.hpp"
#include "runtime/fusion/window.hpp"

#include <sycl/properties.hpp>

namespace cliffless {

Queue::Queue(std::shared_ptr<Context> owner, Device& device, const sycl::async_handler& on_error,
             sycl::property_list given)
    : context(std::move(owner)), device(device), properties(std::move(given)),
      errors(std::make_shared<ErrorSink>(on_error ? on_error : context->on_error)),
      in_order_(properties.has_property<sycl::property::queue::in_order>()),
      profiled_(properties.has_property<sycl::property::queue::enable_profiling>()) {}

Queue::~Queue() {
  if (window) window->close();
  errors->close();
  const tsan::IgnoreAccesses ignored;
  pending_.clear();
  barrier_.reset();
  imminent_.reset();
}

EventPtr Queue::enqueue(Command&& command, Barrier barrier) {
  command.stream = &stream;
  command.profiled = profiled_ && command.may_be_profiled;
  fusion::Window* fusing = shares_stream_ ? nullptr : window.get();
  const auto arrival = fusing ? fusing->note(command) : fusion::Window::Arrival{};
  if (EventPtr joined = fusing ? fusing->join(command, arrival) : nullptr) return joined;

  const bool in_stream = !command.runs_on_host();
  if (in_stream && !in_order_) command.group = streams.get();

  const std::lock_guard lock(mutex_);
  if (in_order_ || barrier == Barrier::after_all)
    for (const EventPtr& last : pending_.events())
      if (!in_stream || !in_order_ || last->stream() != &stream)
        command.dependencies.push_back(last);
  // A compilation must not change the order in which commands reach the device.
  if (imminent_ && !imminent_->is_imminent()) imminent_.reset();
  if (in_stream) command.predecessor = imminent_;
  if (barrier_) command.dependencies.push_back(barrier_);
  EventPtr event = fusing ? fusing->open_or_submit(std::move(command), arrival, errors)
                          : scheduler().submit(std::move(command), errors);
  event->device = &device;
  // While this thread issues it, the others' commands have no order with it unless the queue has.
  if (event->is_imminent() && (in_order_ || !Scheduler::Batch::holds(*event))) imminent_ = event;
  if (barrier != Barrier::none && !in_order_) barrier_ = event;
  if (in_order_ || barrier == Barrier::after_all) pending_.clear();
  pending_.add(event);
  return event;
}

void Queue::share_stream() {
  shares_stream_ = true;
  objects::note_foreign_work();
  std::unique_lock lock(mutex_);
  const EventList events = pending_.events();
  const EventPtr latest = imminent_;
  lock.unlock();
  for (const EventPtr& event : events)
    if (event->is_imminent()) event->wait_until_under_way();
  if (latest) latest->wait_until_under_way();
  streams->merge();
}

void Queue::wait() {
  std::unique_lock lock(mutex_);
  const EventList events = pending_.events();
  lock.unlock();
  for (const EventPtr& event : events) event->wait();
  scheduler().host_tasks.await_captures(
      [&](const Event& task) { return task.errors.lock() == errors; });
  if (shares_stream_) stream.device_stream().run_native([] {});
}

} // namespace cliffless
