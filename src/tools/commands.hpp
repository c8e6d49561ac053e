// The commands of `cliffless`. Each returns the exit status.
#pragma once

#include <span>
#include <string>

namespace cliffless {

/// Fails if there is no device.
int list_devices();

/// Takes what follows `explain`. If a signal ended the program, it ends this process too.
int explain_program(std::span<const std::string> arguments);

} // namespace cliffless
