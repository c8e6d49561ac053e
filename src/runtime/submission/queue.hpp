#pragma once

#include "runtime/errors.hpp"
#include "runtime/fusion/windows.hpp"
#include "runtime/platforms.hpp"
#include "runtime/scheduler/scheduler.hpp"

#include <shared_mutex>

namespace cliffless {

namespace graph {
class Graph;
} // namespace graph

/// Whether all later commands of a queue wait for a command, and what that one waits for.
enum class Barrier : std::uint8_t { none, after_dependencies, after_all };

/// Thread-safe.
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

  bool is_in_order() const { return in_order_; }
  bool is_profiled() const { return profiled_; }

  /// The program is to get the native stream. All commands go into that from now on, during their
  /// submission, and wait() also waits for what the program puts there.
  void share_stream();
  bool shares_stream() const { return shares_stream_; }

  const std::shared_ptr<Context> context;
  Device& device;
  /// The device's default, which every launch asks for.
  const std::uint32_t sub_group_size = device.properties().default_sub_group_size;
  const sycl::property_list properties;
  const std::shared_ptr<ErrorSink> errors;
  const std::shared_ptr<StreamGroup> streams = std::make_shared<StreamGroup>(device);
  PooledStream& stream = streams->first; ///< An in-order queue uses no other.
  const fusion::WindowPtr window = fusion::acquire_window(device); ///< It may be null.
  /// For the program's OpenCL commands, if it has brought its own queue or context.
  std::shared_ptr<_cl_command_queue> opencl_queue;
  /// The graph that gets its command groups, if any.
  std::atomic<graph::Graph*> recorder = nullptr;
  /// In order, a graph's submission has it alone and all others share it, once there are graphs.
  std::shared_mutex turn;

private:
  const bool in_order_, profiled_;
  std::atomic<bool> shares_stream_ = false;
  os::Mutex<os::Rank::queue> mutex_;
  EventSet pending_;  ///< In order, only the last command.
  EventPtr barrier_;  ///< The latest, if the queue is out of order.
  EventPtr imminent_; ///< The latest command that was imminent at its submission.
};

} // namespace cliffless
