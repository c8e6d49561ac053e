#pragma once

#include "tools/explain/report.hpp"

namespace cliffless::explain {

struct Place {
  /// Takes "file:line".
  explicit Place(const std::string& text);
  Place(std::string file, std::size_t line) : file(std::move(file)), line(line) {}

  std::string file;
  std::size_t line = 0;

  std::string text() const { return file + ":" + std::to_string(line); }
  bool operator<(const Place& other) const {
    return std::tie(file, line) < std::tie(other.file, other.line);
  }
};

/// The program's source files, read from where they were when it was built.
class Sources {
public:
  /// Nothing if the file is gone or too short, or if the kernel has two files of that name.
  std::optional<std::string> line(const KernelReport& kernel, const Place& place);

private:
  std::map<std::filesystem::path, std::vector<std::string>> files_;
};

} // namespace cliffless::explain
