#include "runtime/errors.hpp"

#include "os/lifecycle.hpp"
#include "os/lock_order.hpp"
#include "support/error.hpp"

#include <cstdio>
#include <set>
#include <utility>

namespace cliffless {
namespace {

sycl::errc code_of(Error::Kind kind) {
  switch (kind) {
  case Error::Kind::runtime: break;
  case Error::Kind::build: return sycl::errc::build;
  case Error::Kind::out_of_memory: return sycl::errc::memory_allocation;
  case Error::Kind::unsupported: return sycl::errc::kernel_not_supported;
  case Error::Kind::nd_range: return sycl::errc::nd_range;
  case Error::Kind::invalid: return sycl::errc::invalid;
  }
  return sycl::errc::runtime;
}

ErrorSink::Entry translate_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    const auto* loss = dynamic_cast<const DeviceLost*>(&error);
    return {std::make_exception_ptr(sycl::exception(code_of(error.kind()), error.what())),
            loss ? loss->is_known : nullptr};
  } catch (const std::bad_alloc&) {
    return {std::make_exception_ptr(
        sycl::exception(sycl::errc::memory_allocation, "out of host memory"))};
  } catch (...) {
    return {std::current_exception()};
  }
}

void print(const char* heading, const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "cliffless: %s: %s\n", heading, exception.what());
  } catch (...) {
    std::fprintf(stderr, "cliffless: %s: an exception that is no std::exception\n", heading);
  }
}

void print_unhandled(const std::exception_ptr& error) noexcept {
  std::fflush(stdout); // Terminating would lose it.
  print("unhandled asynchronous error", error);
}

struct Undelivered {
  os::LeafMutex mutex;
  std::set<std::shared_ptr<ErrorSink>> sinks;
  const std::shared_ptr<ErrorSink> of_no_queue = std::make_shared<ErrorSink>(nullptr);
};

Undelivered& undelivered() { return os::immortal<Undelivered>(); }

/// The size of `sinks`, so that a program without errors takes no lock.
constinit std::atomic<std::size_t> sinks_with_errors = 0;

} // namespace

void rethrow_translated() {
  const auto [error, is_known] = translate_current_exception();
  if (is_known) *is_known = true;
  std::rethrow_exception(error);
}

void ErrorSink::report(Entry entry) {
  const std::lock_guard lock(undelivered().mutex);
  unconsumed_.push_back(std::move(entry));
  undelivered().sinks.insert(shared_from_this());
  sinks_with_errors = undelivered().sinks.size();
}

void ErrorSink::deliver() {
  if (sinks_with_errors == 0) return;
  std::unique_lock lock(undelivered().mutex);
  const std::vector<Entry> entries = std::exchange(unconsumed_, {});
  undelivered().sinks.erase(shared_from_this());
  sinks_with_errors = undelivered().sinks.size();
  lock.unlock();

  sycl::exception_list errors;
  for (const auto& [error, is_known] : entries)
    if (!is_known || !is_known->exchange(true)) errors.errors_.push_back(error);
  if (errors.size() == 0) return;
  if (handler_) return handler_(errors);
  for (const std::exception_ptr& error : errors) print_unhandled(error);
  std::terminate();
}

void ErrorSink::close() noexcept {
  is_closed_ = true;
  try {
    deliver();
  } catch (...) {
    print_unhandled(std::current_exception());
    // If the stack is being unwound, the program is about to learn of a failure anyway.
    if (std::uncaught_exceptions() == 0) std::terminate();
  }
}

void ErrorSink::deliver_if_closed() noexcept {
  if (is_closed_) close();
}

void report_current_exception(ErrorSink* sink) {
  if (sink) return sink->report(translate_current_exception());
  undelivered().of_no_queue->report(translate_current_exception());
  undelivered().of_no_queue->deliver_if_closed();
}

void warn_of_current_exception() noexcept {
  const auto [error, is_known] = translate_current_exception();
  if (is_known) return report_current_exception(nullptr);
  print("warning", error);
}

void deliver_errors_at_exit() noexcept {
  std::unique_lock lock(undelivered().mutex);
  std::set<std::shared_ptr<ErrorSink>> sinks = undelivered().sinks;
  lock.unlock();
  // A queue's handler gets the first chance at the loss of a device.
  sinks.erase(undelivered().of_no_queue);
  for (const std::shared_ptr<ErrorSink>& sink : sinks) sink->close();
  undelivered().of_no_queue->close();
}

} // namespace cliffless
