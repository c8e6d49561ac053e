#include "devices/gpu/driver.hpp"

#include "support/error.hpp"

namespace cliffless::gpu {

void Driver::check(Result result) const {
  if (result.status == Status::success) return;
  throw Error(result.status == Status::out_of_memory ? Error::Kind::out_of_memory
                                                     : Error::Kind::runtime,
              describe(result));
}

std::string Driver::describe(Result result) const {
  const std::string start = std::string(result.function) + " failed: ";
  if (result.status == Status::deinitialized)
    return start + "the program is exiting, and " + std::string(vendor_) +
           "'s driver has shut down; a global whose "
           "destructor uses the GPU must be constructed after another library starts the driver";
  const char *name = nullptr, *cause = nullptr;
  if (get_error_name(result.status, &name).status != Status::success ||
      get_error_string(result.status, &cause).status != Status::success)
    return start + "error " + std::to_string(static_cast<int>(result.status));
  return start + cause + " (" + name + ")";
}

void* Driver::required_symbol(const os::Library& library, const std::string& symbol) const {
  if (void* address = library.symbol(symbol)) return address;
  throw Error(Error::Kind::unsupported,
              "the " + std::string(vendor_) + " driver is too old: it lacks " + symbol);
}

} // namespace cliffless::gpu
