#pragma once

#include "tools/explain/report.hpp"

namespace cliffless::explain {

struct Location {
  /// Takes "file:line".
  explicit Location(const std::string& text);
  Location(std::string file, std::size_t line) : file(std::move(file)), line(line) {}

  std::string file;
  std::size_t line = 0;

  std::string text() const { return file + ":" + std::to_string(line); }
  auto operator<=>(const Location&) const = default;
};

/// The program's source files, read from where they were when it was built.
class SourceFiles {
public:
  /// Nothing if the file is gone or too short, or if the kernel has two files of that name.
  std::optional<std::string> line(const KernelReport& kernel, const Location& place);

private:
  std::map<std::filesystem::path, std::vector<std::string>> files_;
};

} // namespace cliffless::explain
