#include "devices/cuda/driver.hpp"

#include "os/libraries.hpp"
#include "support/error.hpp"

namespace cliffless::cuda {
namespace {

constexpr int oldest_version = 11000;

template <typename... Parameters>
void bind(DriverFunction<Parameters...>& function, const os::Library& library,
          const std::string& symbol) {
  function.address = reinterpret_cast<decltype(function.address)>(library.symbol(symbol));
  if (!function.address)
    throw Error(Error::Kind::unsupported, "the NVIDIA driver is too old: it lacks " + symbol);
}

/// The driver's compiler registers its exit handlers while it is loaded, and hangs once they have
/// run. Loaded before the program's globals are constructed, it outlasts them.
[[gnu::constructor]] void load_compiler() {
  os::Library("libnvidia-ptxjitcompiler.so.1").discard_exit_handlers();
}

} // namespace

Driver::Driver(const std::string& file) {
  const os::Library library(file);
  if (!library) throw Error(Error::Kind::unsupported, "no NVIDIA driver: " + library.error());
#define CLIFFLESS_BIND(function, suffix, ...) bind(function, library, #function suffix);
  CLIFFLESS_CUDA_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND
  if (library.symbol(cuCtxSynchronize.name)) bind(cuCtxSynchronize, library, cuCtxSynchronize.name);
  if (library.symbol(cuDeviceGetUuid.name)) bind(cuDeviceGetUuid, library, cuDeviceGetUuid.name);

  // They would run before the destructors of the globals that the program has already constructed,
  // and the driver would then refuse to write such a buffer back. They only release what the end of
  // the process releases too.
  library.discard_exit_handlers();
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
