// "@file" arguments, with GCC's quoting. Both functions throw cliffless::Error.
#pragma once

#include "frontend/driver/command_line.hpp"

namespace cliffless::driver {

/// Replaces each "@file" by the words in the file. One that names no file stays, as in Clang.
Arguments expand_response_files(const Arguments& arguments);

/// Puts the arguments in a nameless file that stays open across exec, and returns its "@file".
std::string write_response_file(const Arguments& arguments);

} // namespace cliffless::driver
