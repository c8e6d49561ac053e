#include "runtime/errors.hpp"

#include "support/error.hpp"

#include <cstdio>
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

} // namespace

std::exception_ptr translate_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return std::make_exception_ptr(sycl::exception(code_of(error.kind()), error.what()));
  } catch (const std::bad_alloc&) {
    return std::make_exception_ptr(
        sycl::exception(sycl::errc::memory_allocation, "out of host memory"));
  } catch (...) {
    return std::current_exception();
  }
}

void print_error(const std::exception_ptr& error) noexcept {
  const auto print = [](const char* message) {
    std::fprintf(stderr, "cliffless: unhandled asynchronous error: %s\n", message);
  };
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    print(exception.what());
  } catch (...) {
    print("an exception that is no std::exception");
  }
}

void ErrorSink::report(std::exception_ptr error) {
  const std::lock_guard lock(mutex_);
  if (closed_)
    print_error(error);
  else
    unconsumed_.errors_.push_back(std::move(error));
}

void ErrorSink::deliver() {
  std::unique_lock lock(mutex_);
  if (unconsumed_.size() == 0) return;
  const sycl::exception_list errors = std::exchange(unconsumed_, {});
  const sycl::async_handler handler = handler_;
  lock.unlock();
  if (handler) return handler(errors);
  for (const std::exception_ptr& error : errors) print_error(error);
  std::terminate();
}

void ErrorSink::close() noexcept {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const sycl::exception_list errors = std::exchange(unconsumed_, {});
  const sycl::async_handler handler = std::exchange(handler_, {});
  lock.unlock();
  if (!handler) {
    for (const std::exception_ptr& error : errors) print_error(error);
  } else if (errors.size() != 0) {
    try {
      handler(errors);
    } catch (...) {
      print_error(std::current_exception());
    }
  }
}

void report_current_exception(ErrorSink* sink) {
  if (sink)
    sink->report(translate_current_exception());
  else
    print_error(translate_current_exception());
}

} // namespace cliffless
