#pragma once

#include <clang/Lex/Preprocessor.h>

namespace cliffless::plugin {

/// Definitions for the device pass, which keep the libraries that the host's pass has read from
/// using the host's instructions. They change the layout of no type.
std::vector<std::string> library_macros(clang::Preprocessor& host);

} // namespace cliffless::plugin
