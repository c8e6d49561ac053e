// How failures reach the program.
#pragma once

#include "support/thread_sanitizer.hpp"

#include <sycl/exception.hpp>

#include <mutex>

namespace cliffless {

/// The exception being handled, with an Error or a std::bad_alloc turned into a sycl::exception.
std::exception_ptr translate_current_exception() noexcept;

/// Runs `work`, from which only what the SYCL API may throw then escapes.
template <typename Work> decltype(auto) translated(Work&& work) {
  const tsan::Unwatched unwatched;
  try {
    return work();
  } catch (...) {
    std::rethrow_exception(translate_current_exception());
  }
}

/// Prints an error that nobody can be told of.
void print_error(const std::exception_ptr& error) noexcept;

/// The asynchronous errors of one queue. Thread-safe.
class ErrorSink {
public:
  explicit ErrorSink(sycl::async_handler handler) : handler_(std::move(handler)) {}

  /// Never calls the handler, so locks may be held.
  void report(std::exception_ptr error);
  /// Passes the errors so far to the handler. Without one, prints them and terminates, as the
  /// specification's default handler must.
  void deliver();
  /// The queue is gone. Delivers what is left, if there is a handler. Other errors are printed.
  void close() noexcept;

private:
  std::mutex mutex_;
  sycl::async_handler handler_;
  sycl::exception_list unconsumed_;
  bool closed_ = false;
};

/// Reports the exception being handled, or prints it if `sink` is null.
void report_current_exception(ErrorSink* sink);

} // namespace cliffless
