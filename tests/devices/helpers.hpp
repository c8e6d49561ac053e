#pragma once

#include "support/error.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>

namespace cliffless::test {

/// Whether `work` throws an Error of this kind whose message holds all these parts.
template <typename Work>
testing::AssertionResult fails_with(Error::Kind kind, std::initializer_list<const char*> parts,
                                    Work work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.kind() != kind) return testing::AssertionFailure() << "wrong kind: " << message;
    for (const char* part : parts)
      if (message.find(part) == std::string_view::npos)
        return testing::AssertionFailure() << '"' << part << "\" is not in: " << message;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

template <typename T> std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

inline std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

class TemporaryFolder {
public:
  TemporaryFolder() { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

  std::string write(const std::string& name, const std::string& contents) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << contents;
    return file;
  }

  std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_))
      if (entry.is_regular_file()) found.push_back(entry.path());
    return found;
  }

private:
  std::string path_ = testing::TempDir() + "cliffless-XXXXXX";
};

/// Bytes that repeat with no short period.
inline std::vector<std::byte> varied_bytes(std::size_t count) {
  std::vector<std::byte> bytes(count);
  std::byte* next = bytes.data();
  for (std::size_t i = 0; i < count; ++i) *next++ = static_cast<std::byte>(1 + i % 251);
  return bytes;
}

/// Whether `memory` is `offset` zeros, `count` patterns, and zeros again.
inline bool holds_fill(std::span<const std::byte> memory, std::size_t offset,
                       std::span<const std::byte> pattern, std::size_t count) {
  const auto is_zero = [](auto part) {
    return std::ranges::count(part, std::byte{}) == std::ssize(part);
  };
  const std::byte* start = memory.data() + offset;
  const std::size_t bytes = count * pattern.size();
  return is_zero(memory.first(offset)) && is_zero(memory.subspan(offset + bytes)) &&
         std::memcmp(start, pattern.data(), pattern.size()) == 0 &&
         std::memcmp(start, start + pattern.size(), bytes - pattern.size()) == 0;
}

} // namespace cliffless::test
