#include "os/file_lock.hpp"

#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

bool set_lock(int descriptor, short type, off_t start, off_t length) {
  struct flock range{
      .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length, .l_pid = 0};
  return fcntl(descriptor, F_OFD_SETLK, &range) == 0;
}

} // namespace

FileLock::FileLock(const std::string& path, std::int64_t byte, std::chrono::milliseconds patience)
    : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (descriptor_ >= 0 && !set_lock(descriptor_, F_WRLCK, byte, 1) &&
         (errno == EAGAIN || errno == EACCES) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

FileLock::~FileLock() {
  if (descriptor_ < 0) return;
  // To close it would not do, as a child that was forked meanwhile shares the lock.
  set_lock(descriptor_, F_UNLCK, 0, 0);
  close(descriptor_);
}

} // namespace cliffless::os
