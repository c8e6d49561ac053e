#pragma once

#include "devices/opencl/context.hpp"

#include <list>

namespace cliffless::opencl {

/// A reference to an event of the driver's.
using Event = std::shared_ptr<_cl_event>;

/// Device memory that the commands of one queue use one after another.
struct Scratch {
  std::shared_ptr<void> memory;
  std::size_t bytes = 0;
};

/// The commands that carry out one call of a Stream, and what must live until they are done.
class Commands {
public:
  Commands(const Context& context, QueueHandle queue) : context_(&context), queue_(queue) {}

  /// Calls a clEnqueue function with the arguments between the queue and the events.
  void enqueue(const auto& function, auto... arguments) {
    EventHandle event = nullptr;
    function(queue_, arguments..., 0, nullptr, &event);
    last = Event(event, context_->api.clReleaseEvent.unchecked);
    if (!first) first = last;
  }

  void copy(void* to, const void* from, std::size_t bytes);
  /// The bytes may go before the command has run.
  void upload(void* to, std::vector<std::byte> bytes);
  void fill(std::span<std::byte> to, std::span<const std::byte> pattern);
  /// Makes it at least this large. New memory starts with `reduction_header` zeros.
  void* reserve(Scratch& scratch, std::size_t bytes);

  Event first, last; ///< Null until there is a command.

private:
  const Context* context_;
  QueueHandle queue_;
  std::list<std::shared_ptr<void>> kept_;
};

} // namespace cliffless::opencl
