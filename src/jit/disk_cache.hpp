#pragma once

#include "os/file_lock.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cliffless {

/// Bytes by key, in a folder that many threads and processes may share. Nothing here fails:
/// whatever is missing, damaged, unwritable or open to other users is a miss.
class DiskCache {
public:
  /// Entries are spread over this many subfolders, each with an equal share of the size limit, so
  /// that making room never has to list the whole cache.
  static constexpr unsigned shards = 64;

  /// Creates the folder. With an empty name, nothing is kept.
  DiskCache(std::string folder, std::uint64_t max_bytes);

  bool is_usable() const { return !folder_.empty(); }
  /// Whether find() has a file to examine.
  bool contains(std::string_view key) const;
  /// Waits while another thread or process has the lock for this key, but not for ever.
  os::FileLock lock(std::string_view key) const;

  std::optional<std::string> find(std::string_view key) const;
  /// Drops the entries that have gone unused the longest, to make room.
  void store(std::string_view key, std::string_view value) const;

private:
  std::string folder_; ///< Empty if it cannot be used.
  std::uint64_t max_shard_bytes_;
};

} // namespace cliffless
