#include "devices/hip/driver.hpp"

#include "support/error.hpp"

#include <algorithm>

namespace cliffless::hip {

Driver::Driver(const os::Library& library) : gpu::Driver("AMD") {
  const std::optional<os::LoadedObject> object = library.object();
  if (const std::string name = object ? object->soname() : "";
      std::ranges::count(supported_libraries, name) == 0)
    throw Error(Error::Kind::unsupported, "this version of ROCm is not supported: it has " + name +
                                              ", and ROCm 6 or 7 is needed");
#define CLIFFLESS_BIND(member, function) bind(member, library, #function);
  CLIFFLESS_HIP_COMMON_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND
#define CLIFFLESS_BIND(function, ...) bind(function, library, #function);
  CLIFFLESS_HIP_FUNCTIONS(CLIFFLESS_BIND)
#undef CLIFFLESS_BIND
}

std::string Driver::version() const {
  int number = 0;
  check(hipRuntimeGetVersion(&number));
  return std::to_string(number / 10'000'000) + "." + std::to_string(number / 100'000 % 100);
}

} // namespace cliffless::hip
