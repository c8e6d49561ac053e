// Links a kernel's ELF object into this process.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cliffless::cpu {

using Symbols = std::map<std::string, void*, std::less<>>;

/// Returns the object's exported symbols, which stay for the life of the process. The object may
/// call SLEEF, the C and math libraries, and the compiler's helper functions. Thread-safe.
Symbols load_object(std::string_view object, const std::string& kernel_name);

} // namespace cliffless::cpu
