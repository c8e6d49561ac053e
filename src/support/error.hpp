#pragma once

#include <atomic>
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

/// A failure after which every call of a device fails. However often it is thrown, it is one error.
class DeviceLost : public Error {
public:
  DeviceLost(const std::string& message, std::atomic<bool>& is_known)
      : Error(Kind::runtime, message), is_known(&is_known) {}

  /// Whether the program has been told. It is the device's, and lives as long as the process.
  std::atomic<bool>* is_known;
};

} // namespace cliffless
