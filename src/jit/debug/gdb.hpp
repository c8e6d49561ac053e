#pragma once

#include "devices/cpu/loader.hpp"

namespace cliffless::debug {

/// Shows an ELF object through GDB's JIT interface, given where its sections are. Thread-safe.
void announce_to_debugger(std::string object, const cpu::Symbols& addresses);

} // namespace cliffless::debug
