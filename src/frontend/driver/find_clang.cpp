#include "frontend/driver/find_clang.hpp"

#include "support/error.hpp"

#include <sstream>
#include <unistd.h>
#include <vector>

namespace cliffless::driver {
namespace {

namespace fs = std::filesystem;

/// To ask the program would take longer than many a compilation. Its name tells the version, or
/// else the folder of its built-in headers does.
bool is_version_22(const fs::path& clang) {
  if (clang.string().ends_with("-22")) return true;
  std::error_code error;
  const fs::path prefix = fs::canonical(clang, error).parent_path().parent_path();
  return fs::exists(prefix / "lib/clang/22", error) || fs::exists(prefix / "lib64/clang/22", error);
}

} // namespace

fs::path find_clang(const fs::path& built_with, std::string_view search_path) {
  std::vector<fs::path> candidates{built_with};
  std::istringstream folders{std::string(search_path)};
  for (std::string folder; std::getline(folders, folder, ':');)
    for (const char* name : {"clang++-22", "clang++"})
      if (!folder.empty()) candidates.push_back(fs::path(folder) / name);

  fs::path other;
  for (const fs::path& clang : candidates) {
    if (access(clang.c_str(), X_OK) != 0) continue;
    if (is_version_22(clang)) return clang;
    if (other.empty()) other = clang;
  }
  const std::string problem =
      other.empty() ? "there is no clang++ on PATH" : other.string() + " is another version";
  throw Error(Error::Kind::runtime,
              "Cliffless needs Clang 22, but " + problem +
                  ". Install clang-22, or put the folder of its clang++ on PATH");
}

} // namespace cliffless::driver
