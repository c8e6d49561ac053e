#pragma once

#include <cstdint>
#include <string>

namespace cliffless::cpu {

/// Gives perf a name for code that is in no file, if the settings ask for that. Thread-safe.
void announce_to_perf(std::uint64_t address, std::uint64_t bytes, const std::string& name);

} // namespace cliffless::cpu
