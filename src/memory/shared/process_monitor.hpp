// Whether this process can use memory that faults.
//
// It can if all code gets at that memory by loads and stores, or by the functions that we redirect
// or guard. Otherwise there is a fallback reason, worded for a remark. Once there is one, it stays.
#pragma once

#include "devices/device.hpp"
#include "os/faults.hpp"

#include <optional>

namespace cliffless::shared {

using FallbackReason = std::optional<std::string>;

struct ProcessListener {
  os::Resolver serve_fault;
  /// The program may have loaded a library, or is about to do something unsafe. It must inspect the
  /// libraries, and fall back before it returns.
  void (*on_change)();
  /// Around each native call (driver_users.hpp) that is within no other.
  void (*begin_native_call)(), (*end_native_call)();
  /// Code that can make native calls has been running unwatched.
  void (*on_unseen_native_calls)();
};

/// The first call starts to serve faults and redirects the calls of all loaded code, unless it
/// finds a reason, in which case it changes nothing. Later calls are inspect_new_libraries().
/// `driver` is empty in a process without a GPU. The listener must live as long as the process.
FallbackReason monitor_process(const DriverIdentity& driver, const ProcessListener& listener);

/// Whether this is the driver of the first monitor_process(). The calls to any other go unguarded.
bool watches(const DriverIdentity& driver);

/// Inspects and redirects what was loaded since the last call.
FallbackReason inspect_new_libraries();
/// Why memory that is older than the first monitor_process() must not begin to fault: a call from
/// before then may have lent it to the system, a device or another process.
FallbackReason earlier_loan();

} // namespace cliffless::shared
