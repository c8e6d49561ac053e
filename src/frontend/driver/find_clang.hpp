#pragma once

#include <filesystem>
#include <string_view>

namespace cliffless::driver {

/// A Clang that can load the plug-in: `built_with` if it still is one, or else the first in
/// `search_path`, which has the form of PATH. Throws cliffless::Error if there is none.
std::filesystem::path find_clang(const std::filesystem::path& built_with,
                                 std::string_view search_path);

} // namespace cliffless::driver
