#pragma once

#include <stdexcept>
#include <string>

namespace cliffless {

/// A failure below the SYCL API. The runtime turns it into a sycl::exception with the same message.
class Error : public std::runtime_error {
public:
  enum class Kind {
    runtime,       ///< The device or its driver failed.
    build,         ///< A kernel could not be compiled or loaded.
    out_of_memory, ///< On the host or on the device.
    unsupported,   ///< The kernel needs something that this device lacks.
    nd_range,      ///< This kernel cannot run with that work-group size.
    invalid,       ///< A bad argument or setting.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

private:
  Kind kind_;
};

} // namespace cliffless
