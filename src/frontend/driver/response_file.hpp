// "@file" arguments, read as Clang reads them. Both functions throw cliffless::Error.
#pragma once

#include "frontend/driver/command_line.hpp"

#include <span>

namespace cliffless::driver {

/// Replaces each "@file" by the words in the file. One that names no file stays.
Arguments expand_response_files(std::span<const char* const> arguments);

/// Puts the arguments in a nameless file that stays open across exec, and returns its "@file".
std::string write_response_file(const Arguments& arguments);

} // namespace cliffless::driver
