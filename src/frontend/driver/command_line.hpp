#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cliffless::driver {

using Arguments = std::vector<std::string>;

struct ClangCommand {
  Arguments arguments; ///< Without the program's name.
  std::string note;    ///< For the user, or empty.
};

/// Turns the user's arguments into Clang's. `root` holds our include/ and lib/. Throws
/// cliffless::Error for a flag that we cannot honour.
ClangCommand translate(const Arguments& arguments, const std::filesystem::path& root);

} // namespace cliffless::driver
