#pragma once

#include "runtime/errors.hpp"
#include "runtime/platforms.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace cliffless {

/// Whether all later commands of a queue wait for a command, and what that one waits for.
enum class Barrier : std::uint8_t { none, after_dependencies, after_all };

/// Thread-safe. Even an out-of-order queue has one stream, as a command that would hold others up
/// for long is deferred and stays out of it.
class Queue {
public:
  Queue(std::shared_ptr<Context> context, Device& device, const sycl::async_handler& on_error,
        sycl::property_list properties);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  /// Does not wait.
  ~Queue();

  /// Adds the queue's own order, stream and settings to the command, and submits it.
  EventPtr enqueue(Command&& command, Barrier barrier = Barrier::none);
  void wait();

  const std::shared_ptr<Context> context;
  Device& device;
  /// The device's default, which every launch asks for.
  const std::uint32_t sub_group_size = device.properties().default_sub_group_size;
  const sycl::property_list properties;
  const std::shared_ptr<ErrorSink> errors;
  PooledStream& stream;
  /// The program has the native stream, so wait() also waits for what it puts there.
  std::atomic<bool> shares_stream = false;

private:
  const bool in_order_, profiled_;
  os::Mutex<os::Rank::queue> mutex_;
  EventSet pending_; ///< In order, only the last command.
  EventPtr barrier_; ///< The latest, if the queue is out of order.
};

} // namespace cliffless
