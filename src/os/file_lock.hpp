#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace cliffless::os {

/// Holds one byte of a file against other threads and processes, also on other machines. The system
/// releases it if the process dies.
class FileLock {
public:
  FileLock() = default;
  /// Creates the file. It holds nothing if that fails, or if the byte is not free in time.
  FileLock(const std::string& path, std::int64_t byte, std::chrono::milliseconds patience);
  FileLock(const FileLock&) = delete;
  ~FileLock();

private:
  int descriptor_ = -1;
};

} // namespace cliffless::os
