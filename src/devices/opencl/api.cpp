#include "devices/opencl/api.hpp"

#include "os/libraries.hpp"
#include "support/error.hpp"

#include <atomic>
#include <charconv>
#include <cstring>

namespace cliffless::opencl {
namespace {

constinit std::atomic<bool> is_exiting = false;
constexpr char before_status[] = "OpenCL error ";

void bind(auto& function, void* address, const char* owner) {
  if (!address)
    throw Error(Error::Kind::unsupported, std::string(owner) + " lacks " + function.name);
  function.unchecked = reinterpret_cast<decltype(function.unchecked)>(address);
}

} // namespace

void watch_for_shutdown() {
  std::atexit([] { is_exiting = true; });
}

bool has_shut_down() { return is_exiting; }

void check(Status status, const char* function) {
  if (status == Status::success) return;
  const auto fail = [&](Error::Kind kind, const std::string& cause) {
    throw Error(kind, function + (" failed: " + cause) + before_status +
                          std::to_string(static_cast<int>(status)));
  };
  switch (status) {
  case Status::shut_down:
    throw Error(
        Error::Kind::runtime,
        "the program is exiting, and the OpenCL driver, which it started itself, has shut down; a "
        "global whose destructor uses the device must be constructed after the first queue");
  case Status::mem_object_allocation_failure:
  case Status::out_of_host_memory:
  case Status::invalid_buffer_size: return fail(Error::Kind::out_of_memory, "out of memory, ");
  case Status::out_of_resources: return fail(Error::Kind::out_of_memory, "out of resources, ");
  case Status::invalid_work_group_size:
    return fail(Error::Kind::nd_range, "the work-group does not suit the kernel, ");
  default: return fail(Error::Kind::runtime, "");
  }
}

Status status_in(std::string_view message) {
  std::int32_t status = 0;
  if (const std::size_t at = message.find(before_status); at != std::string_view::npos)
    std::from_chars(message.data() + at + std::strlen(before_status),
                    std::to_address(message.end()), status);
  return Status{status};
}

Loader::Loader(const std::string& file) {
  const os::Library library(file);
  if (!library) throw Error(Error::Kind::unsupported, "no OpenCL loader: " + library.error());
#define CLIFFLESS_BIND(function, ...)                                                              \
  bind(function, library.symbol(#function), "the OpenCL loader");
  CLIFFLESS_OPENCL_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND
}

Api::Api(const Loader& loader, Platform platform) : Loader(loader) {
#define CLIFFLESS_BIND(function, ...)                                                              \
  bind(function, clGetExtensionFunctionAddressForPlatform.unchecked(platform, #function),          \
       "its driver");
  CLIFFLESS_USM_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND
}

} // namespace cliffless::opencl
