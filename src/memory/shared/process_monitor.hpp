// Whether this process can use memory that faults.
//
// It can if all code gets at that memory by loads and stores, or by the functions that we redirect.
// Otherwise there is a fallback reason, worded for a remark. Once there is one, it stays.
#pragma once

#include "devices/device.hpp"
#include "os/faults.hpp"

#include <optional>

namespace cliffless::shared {

using FallbackReason = std::optional<std::string>;

/// The first call starts to serve faults and redirects the calls of all loaded code, unless it
/// finds a reason, in which case it changes nothing. Later calls are inspect_new_libraries().
/// `driver` is empty in a process without a GPU.
///
/// `on_change` is called whenever the program may have loaded a library, or is about to do
/// something unsafe. It must inspect the libraries, and fall back before it returns.
FallbackReason monitor_process(const DriverIdentity& driver, os::Resolver resolver,
                               void (*on_change)());

/// Inspects and redirects what was loaded since the last call.
FallbackReason inspect_new_libraries();

} // namespace cliffless::shared
