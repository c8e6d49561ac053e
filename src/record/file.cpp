#include "record/file.hpp"

#include "os/files.hpp"
#include "support/arithmetic.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace cliffless::record {
namespace {

constexpr std::size_t most_bytes = 256 * mebibyte, entry_alignment = 64;

char path[PATH_MAX];

bool make_room(std::size_t offset, std::size_t bytes) {
  return offset + bytes <= most_bytes && os::allocate_file_space(path, offset, bytes);
}

/// The file's mere presence tells the tool that the program was built with Cliffless.
[[gnu::constructor]] void start_recording() {
  const char* folder = secure_getenv(folder_variable);
  if (!folder || !*folder) return;
  std::snprintf(path, sizeof path, "%s/XXXXXX", folder);
  void* memory = os::map_new_file(path, most_bytes);
  if (!memory || !make_room(0, sizeof(Header))) return;
  detail::header = static_cast<Header*>(memory);
  header().used_bytes = round_up(sizeof(Header), entry_alignment);
  header().magic = Header::expected_magic;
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
