#include <sycl/context.hpp>

#include <utility>

CLIFFLESS_BEGIN_SYCL

namespace {

class Category final : public std::error_category {
public:
  const char* name() const noexcept override { return "sycl"; }

  std::string message(int value) const override {
    switch (static_cast<errc>(value)) {
    case errc::success: return "success";
    case errc::runtime: return "runtime error";
    case errc::kernel: return "kernel error";
    case errc::accessor: return "accessor error";
    case errc::nd_range: return "invalid nd_range";
    case errc::event: return "event error";
    case errc::kernel_argument: return "invalid kernel argument";
    case errc::build: return "a kernel could not be built";
    case errc::invalid: return "invalid argument or use";
    case errc::memory_allocation: return "memory could not be allocated";
    case errc::platform: return "platform error";
    case errc::profiling: return "profiling error";
    case errc::feature_not_supported: return "the device lacks a feature";
    case errc::kernel_not_supported: return "the device cannot run the kernel";
    case errc::backend_mismatch: return "objects of different back ends";
    }
    return "unknown error " + std::to_string(value);
  }
};

} // namespace

const std::error_category& sycl_category() noexcept {
  [[clang::no_destroy]] static const Category category;
  return category;
}

std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), sycl_category()};
}

exception::exception(std::error_code code, const std::string& message)
    : message_(std::make_shared<std::string>(message)), code_(code) {}
exception::exception(std::error_code code, const char* message)
    : exception(code, std::string(message)) {}
exception::exception(std::error_code code) : exception(code, code.message()) {}
exception::exception(int value, const std::error_category& category, const std::string& message)
    : exception({value, category}, message) {}
exception::exception(int value, const std::error_category& category, const char* message)
    : exception({value, category}, message) {}
exception::exception(int value, const std::error_category& category)
    : exception(std::error_code(value, category)) {}

exception::exception(context origin, std::error_code code, const std::string& message)
    : exception(code, message) {
  context_ = std::make_shared<context>(std::move(origin));
}
exception::exception(context origin, std::error_code code, const char* message)
    : exception(std::move(origin), code, std::string(message)) {}
exception::exception(context origin, std::error_code code)
    : exception(std::move(origin), code, code.message()) {}
exception::exception(context origin, int value, const std::error_category& category,
                     const std::string& message)
    : exception(std::move(origin), std::error_code(value, category), message) {}
exception::exception(context origin, int value, const std::error_category& category,
                     const char* message)
    : exception(std::move(origin), std::error_code(value, category), message) {}
exception::exception(context origin, int value, const std::error_category& category)
    : exception(std::move(origin), std::error_code(value, category)) {}

const char* exception::what() const noexcept { return message_ ? message_->c_str() : ""; }

context exception::get_context() const {
  if (!context_) throw exception(errc::invalid, "the exception has no context");
  return *context_;
}

void detail::throw_error(errc code, const char* message) { throw exception(code, message); }

CLIFFLESS_END_SYCL
