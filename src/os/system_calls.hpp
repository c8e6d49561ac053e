// Lets any function of the C library give memory that faults to the system.
#pragma once

#include <string_view>

namespace cliffless::os {

/// Whether the function gives memory to the system or to a device in a way that neither
/// system_call_guard() nor io_redirects() can follow. It need not be the C library's.
bool hides_memory_in_request(std::string_view function);
/// Whether that memory may also stay in use after the call.
bool lends_memory(std::string_view function);

/// What to call in the place of a function of the C library. That is `function` itself if it needs
/// no guard, and null if there are too many guards.
void* system_call_guard(void* function, std::string_view name);

} // namespace cliffless::os
