#include "devices/cpu/perf_map.hpp"

#include "support/settings.hpp"

#include <cinttypes>
#include <cstdio>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cliffless::cpu {

void announce_to_perf(std::uint64_t address, std::uint64_t bytes, const std::string& name) {
  if (!settings().perf_map) return;
  // The folder is everybody's, and perf looks nowhere else. Other JITs may share the file.
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return;
  if (struct stat status{};
      fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_nlink == 1)
    dprintf(file, "%" PRIx64 " %" PRIx64 " %s\n", address, bytes, name.c_str());
  close(file);
}

} // namespace cliffless::cpu
