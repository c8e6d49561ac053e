// Whether this process can live with memory that faults.
//
// It can if all code gets at that memory by loads and stores, or by the functions that we redirect.
// A hazard is the reason to think otherwise, worded for a remark. Once there is one, it stays.
#pragma once

#include "devices/device.hpp"
#include "os/faults.hpp"

#include <optional>

namespace cliffless::shared {

using Hazard = std::optional<std::string>;

/// The first call starts to serve faults and redirects the calls of all loaded code, unless it
/// finds a hazard, in which case it changes nothing. Later calls are inspect_new_libraries().
/// `driver` is empty in a process without a GPU. `on_load` is called whenever the program may have
/// loaded a library.
Hazard watch_process(const DriverIdentity& driver, os::Resolver resolver, void (*on_load)());

/// Inspects and redirects what was loaded since the last look.
Hazard inspect_new_libraries();

/// For a redirected function that is about to do something unsafe. It calls `on_load`, which is to
/// deal with the hazard before it returns.
void report_hazard(std::string reason);

} // namespace cliffless::shared
