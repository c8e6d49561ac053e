// The commands of `cliffless`. Each returns the exit status.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cliffless {

/// Takes what follows `explain`. If a signal ended the program, it ends this process too.
int explain_program(std::span<const std::string> arguments);

/// Runs a program with checked kernels. Fails if it does, or if any kernel has a fault.
int check_program(const std::vector<std::string>& command);

struct SelftestOptions {
  std::uint32_t seed = 1;
  bool timing = true;
};

/// Prints a report on every device. Fails if there is none, or if any disagrees with the host.
int run_selftest(const SelftestOptions& options);

} // namespace cliffless
