#include "os/files.hpp"

#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cliffless::os {

void* map_new_file(char* path_template, std::size_t bytes) {
  const int file = mkostemp(path_template, O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, MADV_DONTDUMP);
  return memory;
}

bool allocate_file_space(const char* path, std::size_t offset, std::size_t bytes) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  const bool has_space = posix_fallocate(file, offset, bytes) == 0;
  close(file);
  return has_space;
}

void append_to_own_file(const std::string& path, const std::string& text) {
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  if (struct stat status{};
      fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_nlink == 1)
    dprintf(file, "%s", text.c_str());
  close(file);
}

} // namespace cliffless::os
