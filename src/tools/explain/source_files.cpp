#include "tools/explain/source_files.hpp"

#include <cstdlib>
#include <fstream>
#include <set>

namespace cliffless::explain {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_line = 400;

std::vector<std::string> read_lines(const fs::path& path) {
  std::vector<std::string> lines;
  if (std::error_code error; !fs::is_regular_file(path, error)) return lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line.size() > longest_line ? line.substr(0, longest_line) + "..." : line);
  }
  return lines;
}

} // namespace

Location::Location(const std::string& text) : file(text.substr(0, text.rfind(':'))) {
  if (file.size() < text.size()) line = std::strtoul(&text[file.size() + 1], nullptr, 10);
}

std::optional<std::string> SourceFiles::line(const KernelReport& kernel, const Location& place) {
  std::set<fs::path> candidates;
  for (const fs::path& path : kernel.main.sources)
    if (path.filename() == place.file) candidates.insert(path.lexically_normal());
  if (candidates.size() != 1) return std::nullopt;
  const auto [file, is_new] = files_.try_emplace(*candidates.begin());
  if (is_new) file->second = read_lines(file->first);
  if (place.line == 0 || place.line > file->second.size()) return std::nullopt;
  return file->second[place.line - 1];
}

} // namespace cliffless::explain
