#pragma once

#include "fake_device.hpp"

#include <sycl/buffer.hpp>
#include <sycl/usm.hpp>

#include <gtest/gtest.h>

#include <latch>

using Status = sycl::info::event_command_status;
using Log = std::vector<int>;

inline const sycl::property_list in_order{sycl::property::queue::in_order()};

inline Status status_of(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>();
}

inline sycl::event log_in_kernel(sycl::queue& queue, Log& log, int entry,
                                 const std::vector<sycl::event>& after = {}) {
  return queue.single_task(after, [&log, entry] { log.push_back(entry); });
}

template <typename Task>
sycl::event host_task(sycl::queue& queue, Task task, const std::vector<sycl::event>& after = {}) {
  return queue.submit([&](sycl::handler& group) {
    group.depends_on(after);
    group.host_task(std::move(task));
  });
}

/// A host task that lasts until it is opened.
struct Gate {
  explicit Gate(sycl::queue& queue) : event(host_task(queue, [latch = latch] { latch->wait(); })) {}
  void open() const { latch->count_down(); }

  std::shared_ptr<std::latch> latch = std::make_shared<std::latch>(1);
  sycl::event event;
};

/// Collects the messages of asynchronous errors.
inline sycl::async_handler collect_in(std::vector<std::string>& messages) {
  return [&](const sycl::exception_list& errors) {
    for (const std::exception_ptr& error : errors) {
      try {
        std::rethrow_exception(error);
      } catch (const std::exception& exception) {
        messages.emplace_back(exception.what());
      }
    }
  };
}
