// Names for the things beside a kernel and its facts on which compiled code depends.
#pragma once

#include <string>

namespace cliffless {

/// The ELF build id of the library or program that this code is linked into. Empty if it has none.
std::string build_identity();

/// Changes when the file is replaced. Empty if there is no such file.
std::string file_identity(const std::string& path);

} // namespace cliffless
