// An entry is a file named by its key's hash. It holds a checksum of that name and the value, and
// then the value. It is written under another name and renamed, so it is whole or absent.
#include "jit/disk_cache.hpp"

#include "os/process.hpp"
#include "os/threads.hpp"
#include "support/arithmetic.hpp"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Support/xxhash.h>

#include <vector>

namespace cliffless {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::size_t digest_size = 32;
constexpr std::uint64_t disk_block = 4 * kibibyte;
constexpr const char *entry_suffix = ".entry", *partial_suffix = ".partial";
/// A hit renews an entry's date only if it is older than this.
constexpr std::chrono::hours date_resolution{1};
/// The holder of a lock may be stopped, or may be waiting for us.
constexpr std::chrono::seconds longest_wait_for_lock{10};

std::string digest(llvm::StringRef bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::toHex({reinterpret_cast<const char*>(&hash), sizeof hash}, /*LowerCase=*/true);
}

std::string checksum(const std::string& name, llvm::StringRef value) {
  return digest(name + digest(value));
}

std::string shard_of(const std::string& folder, const std::string& name) {
  return folder + "/" + std::to_string(llvm::hexFromNibbles(name[0], name[1]) % DiskCache::shards);
}

std::string path_of(const std::string& folder, const std::string& name) {
  return shard_of(folder, name) + "/" + name + entry_suffix;
}

/// The cache holds code that will run, so nobody else but root may be able to change it.
bool is_private(const fs::file_status& status) {
  return (status.getUser() == os::user_id() || status.getUser() == 0) &&
         (status.permissions() & (fs::group_write | fs::others_write)) == fs::no_perms;
}

/// Deletes the oldest files until the rest, with `incoming` more bytes, are within the limit. That
/// includes what a killed process left half written, and never a file that is not ours.
void make_room(const std::string& shard, std::uint64_t incoming, std::uint64_t limit) {
  struct File {
    llvm::sys::TimePoint<> date;
    std::uint64_t bytes;
    std::string path;
  };
  std::vector<File> files;
  std::uint64_t total = round_up(incoming, disk_block);
  std::error_code error;
  for (fs::directory_iterator file(shard, error), end; file != end && !error;
       file.increment(error)) {
    const std::string& path = file->path();
    if (!path.ends_with(entry_suffix) && !path.ends_with(partial_suffix)) continue;
    const auto status = file->status();
    if (!status) continue;
    files.push_back(
        {status->getLastModificationTime(), round_up(status->getSize(), disk_block), path});
    total += files.back().bytes;
  }
  std::ranges::sort(files, {}, &File::date);
  for (const File& file : files)
    if (total > limit && !fs::remove(file.path)) total -= file.bytes;
}

bool write_and_close(int descriptor, llvm::StringRef header, llvm::StringRef value) {
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << header << value;
  file.close();
  const bool written = !file.has_error();
  file.clear_error();
  return written;
}

} // namespace

DiskCache::DiskCache(std::string folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)), max_shard_bytes_(max_bytes / shards) {
  fs::file_status status;
  if (folder_.empty() || fs::create_directories(folder_, true, fs::owner_all) ||
      fs::status(folder_, status) || !fs::is_directory(status) || !is_private(status))
    folder_.clear();
}

bool DiskCache::contains(std::string_view key) const {
  return is_usable() && fs::exists(path_of(folder_, digest(key)));
}

os::FileLock DiskCache::lock(std::string_view key) const {
  if (!is_usable()) return {};
  return {folder_ + "/locks", std::int64_t(llvm::xxh3_64bits(key) / 4), longest_wait_for_lock};
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string name = digest(key);
  const std::string path = path_of(folder_, name);
  int descriptor = -1;
  if (fs::openFileForRead(path, descriptor)) return std::nullopt;
  const llvm::scope_exit close_file([&] { std::ignore = fs::closeFile(descriptor); });

  fs::file_status status;
  if (fs::status(descriptor, status) || !is_private(status) || status.getSize() > max_shard_bytes_)
    return std::nullopt;
  const auto file = llvm::MemoryBuffer::getOpenFileSlice(descriptor, path, status.getSize(), 0,
                                                         /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  const llvm::StringRef contents = (*file)->getBuffer(), value = contents.substr(digest_size);
  if (contents.take_front(digest_size) != checksum(name, value)) return std::nullopt;

  if (const auto now = std::chrono::system_clock::now();
      now - status.getLastModificationTime() > date_resolution)
    std::ignore = fs::setLastAccessAndModificationTime(descriptor, now);
  return value.str();
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  const std::uint64_t bytes = digest_size + value.size();
  // To write a file beyond the limit would end the process with SIGXFSZ.
  if (folder_.empty() || bytes > std::min(max_shard_bytes_, os::file_size_limit())) return;
  const std::string name = digest(key), shard = shard_of(folder_, name), stem = shard + "/" + name;
  if (fs::create_directories(shard, true, fs::owner_all)) return;
  make_room(shard, bytes, max_shard_bytes_);

  const std::string partial =
      stem + "." + std::to_string(os::thread_id()) + "." +
      std::to_string(std::chrono::system_clock::now().time_since_epoch().count()) + partial_suffix;
  int descriptor = -1;
  if (fs::openFileForWrite(partial, descriptor, fs::CD_CreateNew, fs::OF_None,
                           fs::owner_read | fs::owner_write))
    return;
  if (!write_and_close(descriptor, checksum(name, value), value) ||
      fs::rename(partial, stem + entry_suffix))
    std::ignore = fs::remove(partial);
}

} // namespace cliffless
