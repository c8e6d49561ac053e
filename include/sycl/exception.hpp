#pragma once

#include <cliffless/export.hpp>
#include <sycl/detail/config.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace cliffless {
class ErrorSink;
} // namespace cliffless

CLIFFLESS_BEGIN_SYCL

class context;

enum class errc : int {
  success = 0,
  runtime,
  kernel,
  accessor,
  nd_range,
  event,
  kernel_argument,
  build,
  invalid,
  memory_allocation,
  platform,
  profiling,
  feature_not_supported,
  kernel_not_supported,
  backend_mismatch,
};

CLIFFLESS_API const std::error_category& sycl_category() noexcept;
CLIFFLESS_API std::error_code make_error_code(errc code) noexcept;

class CLIFFLESS_API exception : public virtual std::exception {
public:
  exception(std::error_code code, const std::string& message);
  exception(std::error_code code, const char* message);
  exception(std::error_code code);
  exception(int value, const std::error_category& category, const std::string& message);
  exception(int value, const std::error_category& category, const char* message);
  exception(int value, const std::error_category& category);
  exception(context origin, std::error_code code, const std::string& message);
  exception(context origin, std::error_code code, const char* message);
  exception(context origin, std::error_code code);
  exception(context origin, int value, const std::error_category& category,
            const std::string& message);
  exception(context origin, int value, const std::error_category& category, const char* message);
  exception(context origin, int value, const std::error_category& category);

  const std::error_code& code() const noexcept { return code_; }
  const std::error_category& category() const noexcept { return code_.category(); }
  const char* what() const noexcept override;

  bool has_context() const noexcept { return context_ != nullptr; }
  context get_context() const;

private:
  // Shared, so that copying an exception cannot throw.
  std::shared_ptr<const std::string> message_;
  std::shared_ptr<const context> context_;
  std::error_code code_;
};

class exception_list {
public:
  using value_type = std::exception_ptr;
  using reference = value_type&;
  using const_reference = const value_type&;
  using size_type = std::size_t;
  using iterator = std::vector<value_type>::const_iterator;
  using const_iterator = iterator;

  size_type size() const { return errors_.size(); }
  iterator begin() const { return errors_.begin(); }
  iterator end() const { return errors_.end(); }

private:
  friend class cliffless::ErrorSink;

  std::vector<value_type> errors_;
};

using async_handler = std::function<void(exception_list)>;

namespace detail {
/// Throws a sycl::exception, without the code for that in every caller.
[[noreturn]] CLIFFLESS_API void throw_error(errc code, const char* message);
} // namespace detail

CLIFFLESS_END_SYCL

template <> struct std::is_error_code_enum<sycl::errc> : std::true_type {};
