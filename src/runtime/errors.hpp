// How failures reach the program.
#pragma once

#include "support/thread_sanitizer.hpp"

#include <sycl/exception.hpp>

#include <atomic>

namespace cliffless {

/// Throws the exception being handled to the program, with an Error or a std::bad_alloc turned into
/// a sycl::exception.
[[noreturn]] void rethrow_translated();

/// Runs `work`, from which only what the SYCL API may throw then escapes.
template <typename Work> decltype(auto) translated(Work&& work) {
  const tsan::IgnoreAccesses ignored;
  try {
    return work();
  } catch (...) {
    rethrow_translated();
  }
}

/// The asynchronous errors of one queue. Thread-safe.
class ErrorSink : public std::enable_shared_from_this<ErrorSink> {
public:
  struct Entry {
    std::exception_ptr error;
    std::atomic<bool>* is_known = nullptr; ///< As DeviceLost's, if it is one.
  };

  explicit ErrorSink(sycl::async_handler handler) : handler_(std::move(handler)) {}

  /// Never calls the handler, so locks may be held.
  void report(Entry entry);
  /// Passes the errors so far to the handler. Without one, prints them and terminates, as the
  /// specification's default handler must. The loss of a device is passed on only the first time.
  void deliver();
  /// The queue is gone. Delivers what is left, and terminates if the handler throws.
  void close() noexcept;
  /// As close(), if that has been called. For those who report an error and hold no lock.
  void deliver_if_closed() noexcept;

private:
  const sycl::async_handler handler_;
  std::atomic<bool> is_closed_ = false;
  std::vector<Entry> unconsumed_; ///< One mutex guards those of all sinks.
};

/// Reports the exception being handled. If `sink` is null, it waits for the default handler at
/// exit.
void report_current_exception(ErrorSink* sink);
/// Runs `work`, and reports what it throws. Returns whether it succeeded.
template <typename Work> bool run_and_report(ErrorSink* sink, const Work& work) {
  try {
    work();
    return true;
  } catch (...) {
    report_current_exception(sink);
    return false;
  }
}
/// Prints the exception being handled, which has cost the program nothing yet. The loss of a device
/// is reported instead.
void warn_of_current_exception() noexcept;

/// Closes every sink that has errors. Later errors of no sink terminate at once.
void deliver_errors_at_exit() noexcept;

} // namespace cliffless
