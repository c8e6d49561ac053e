#include "jit/identity.hpp"

#include "support/arithmetic.hpp"

#include <algorithm>
#include <span>
#include <string_view>

#include <link.h>
#include <sys/stat.h>

namespace cliffless {
namespace {

std::string build_id_in(const dl_phdr_info& object, const Elf64_Phdr& notes) {
  const std::size_t alignment = std::max<std::size_t>(notes.p_align, 4);
  const auto* start = reinterpret_cast<const char*>(object.dlpi_addr + notes.p_vaddr);
  for (std::size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= notes.p_memsz;) {
    const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(start + offset);
    const std::string_view owner(start + offset + sizeof note, note.n_namesz);
    const std::size_t contents = round_up(offset + sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
      return {start + contents, note.n_descsz};
    offset = round_up(contents + note.n_descsz, alignment);
  }
  return {};
}

int read_own_build_id(dl_phdr_info* object, std::size_t, void* result) {
  const auto here = reinterpret_cast<std::uintptr_t>(&read_own_build_id) - object->dlpi_addr;
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const bool is_ours = std::ranges::any_of(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  });
  if (!is_ours) return 0;
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_NOTE)
      *static_cast<std::string*>(result) += build_id_in(*object, segment);
  return 1;
}

} // namespace

std::string build_identity() {
  std::string id;
  dl_iterate_phdr(read_own_build_id, &id);
  return id;
}

std::string file_identity(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return std::to_string(status.st_size) + " " + std::to_string(status.st_mtim.tv_sec) + "." +
         std::to_string(status.st_mtim.tv_nsec);
}

} // namespace cliffless
