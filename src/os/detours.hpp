// Detours: a guard on a function's own entry, which catches the calls through addresses that were
// taken before any import was patched.
#pragma once

#include "os/call_guards.hpp"
#include "os/loaded_objects.hpp"

namespace cliffless::os {

struct Detour {
  std::string_view name;
  void* function;
  const CallGuard* guard;
};

/// False if the function's first instructions cannot be displaced.
bool can_have_detour(const LoadedObject& object, void* function);

/// Installs the detours of functions of one object, for as long as that is loaded. Returns the name
/// of one that cannot have any, or nothing. One thread at a time.
std::optional<std::string_view> install_detours(const LoadedObject& object,
                                                std::span<const Detour> detours);

} // namespace cliffless::os
