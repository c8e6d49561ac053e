#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace cliffless::explain {

enum class Listing : std::uint8_t { ir, assembly };

struct Options {
  /// Throws std::invalid_argument, also for a file that could not or should not be written.
  static Options parse(std::span<const std::string> arguments);

  bool wants_help = false;
  std::string html, json, trace; ///< Empty: not wanted. "-": standard output.
  std::optional<Listing> listing;
  std::string kernel;
  std::vector<std::string> command;
};

extern const char* const usage;

} // namespace cliffless::explain
