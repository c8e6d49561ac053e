#include "devices/cuda/driver.hpp"

#include "devices/cuda/exit_handlers.hpp"
#include "support/error.hpp"

#include <dlfcn.h>

namespace cliffless::cuda {
namespace {

constexpr int oldest_version = 11000;

template <typename... Parameters>
void bind(DriverFunction<Parameters...>& function, void* library, const std::string& symbol) {
  function.address = reinterpret_cast<decltype(function.address)>(dlsym(library, symbol.c_str()));
  if (!function.address)
    throw Error(Error::Kind::unsupported, "the NVIDIA driver is too old: it lacks " + symbol);
}

} // namespace

Driver::Driver(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY);
  if (!handle) throw Error(Error::Kind::unsupported, std::string("no NVIDIA driver: ") + dlerror());
#define CLIFFLESS_BIND(function, suffix, ...) bind(function, handle, #function suffix);
  CLIFFLESS_CUDA_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND

  discard_exit_handlers(handle);
  if (const Result result = cuInit(0); result.status != Status::success) {
    const char* summary = result.status == Status::no_device ? "the NVIDIA driver sees no GPU: "
                                                             : "the NVIDIA driver does not start: ";
    throw Error(Error::Kind::runtime, summary + describe(result));
  }
  check(cuDriverGetVersion(&version));
  if (version < oldest_version)
    throw Error(Error::Kind::unsupported, "the NVIDIA driver is too old: it offers CUDA " +
                                              version_text(version) + ", and " +
                                              version_text(oldest_version) + " is needed");
}

void Driver::check(Result result) const {
  if (result.status == Status::success) return;
  throw Error(result.status == Status::out_of_memory ? Error::Kind::out_of_memory
                                                     : Error::Kind::runtime,
              describe(result));
}

std::string Driver::describe(Result result) const {
  const std::string start = std::string(result.function) + " failed: ";
  if (result.status == Status::deinitialized)
    return start +
           "the program is exiting, and NVIDIA's driver has shut down; a global whose "
           "destructor uses the GPU must be constructed after another library starts the driver";
  const char *name = nullptr, *cause = nullptr;
  if (cuGetErrorName(result.status, &name).status != Status::success ||
      cuGetErrorString(result.status, &cause).status != Status::success)
    return start + "error " + std::to_string(static_cast<int>(result.status));
  return start + cause + " (" + name + ")";
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

} // namespace cliffless::cuda
