// The commands of `cliffless`. Each returns the exit status.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace cliffless {

/// Takes what follows `explain`. If a signal ended the program, it ends this process too.
int explain_program(std::span<const std::string> arguments);

/// Runs a program with checked kernels. Fails if it does, or if any kernel has a fault.
int check_program(const std::vector<std::string>& command);

} // namespace cliffless
