// Links a kernel's ELF object into this process.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cliffless::cpu {

using Symbols = std::map<std::string, void*, std::less<>>;

/// Where an object's exported symbols and its sections are. They stay for the life of the process.
struct LoadedObject {
  Symbols symbols, sections;
};

/// The object may call SLEEF, the C and math libraries, the compiler's helper functions, and what
/// is `provided`. Thread-safe.
LoadedObject load_object(std::string_view object, const std::string& kernel_name,
                         const Symbols& provided = {});

/// After this, load_object() does not need the dynamic loader's lock.
void load_libraries();

} // namespace cliffless::cpu
