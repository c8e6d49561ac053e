#include "record/file.hpp"

#include "support/arithmetic.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cliffless::record {
namespace {

constexpr std::size_t most_bytes = 256 * mebibyte, entry_alignment = 64;

char path[PATH_MAX];

/// Takes the disk's blocks now, as a full disk would later be a SIGBUS. No descriptor stays open,
/// since a program may close or count them.
bool make_room(std::size_t offset, std::size_t bytes) {
  if (offset + bytes > most_bytes) return false;
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  const bool has_room = posix_fallocate(file, offset, bytes) == 0;
  close(file);
  return has_room;
}

/// The file's mere presence tells the tool that the program was built with Cliffless.
[[gnu::constructor]] void start_recording() {
  const char* folder = secure_getenv(folder_variable);
  if (!folder || !*folder) return;
  std::snprintf(path, sizeof path, "%s/XXXXXX", folder);
  const int file = mkostemp(path, O_CLOEXEC);
  if (file < 0) return;
  void* memory = mmap(nullptr, most_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED || !make_room(0, sizeof(Header))) return;
  madvise(memory, most_bytes, MADV_DONTDUMP);
  detail::header = static_cast<Header*>(memory);
  header().used_bytes = round_up(sizeof(Header), entry_alignment);
  header().mark = Header::expected_mark;
}

} // namespace

Header* detail::header = nullptr;

Extent append(std::size_t bytes) {
  if (bytes == 0) return {};
  const std::size_t offset = header().used_bytes.fetch_add(round_up(bytes, entry_alignment));
  if (make_room(offset, bytes)) return {static_cast<Offset>(offset), static_cast<Offset>(bytes)};
  header().is_incomplete = true;
  return {};
}

Extent append(std::string_view text) {
  const Extent extent = append(text.size());
  std::ranges::copy(text.substr(0, extent.bytes), at<char>(extent.offset));
  return extent;
}

} // namespace cliffless::record
