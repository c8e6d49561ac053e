#include "os/child.hpp"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cliffless::os {
namespace {

/// A zero ends the answer. The status would not do, as the program may reap the child itself.
[[noreturn]] void answer(int pipe, const std::function<std::string()>& question) noexcept {
  // It may have the number of a standard stream that the program has closed.
  pipe = fcntl(pipe, F_DUPFD, STDERR_FILENO + 1);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  // A crash must neither run the program's handlers nor leave a core file.
  for (const int crash : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) std::signal(crash, SIG_DFL);
  constexpr rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  // Nor may a driver that calls exit() run the program's exit handlers.
  std::atexit([] { _exit(1); });
  const std::string text = question();
  _exit(write(pipe, text.c_str(), text.size() + 1) < 0);
}

} // namespace

std::optional<std::string> answer_of_child(const std::function<std::string()>& question,
                                           std::chrono::milliseconds patience) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const pid_t child = fork();
  if (child == 0) answer(ends[1], question);
  close(ends[1]);

  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + patience;
  std::string text;
  bool is_open = child > 0;
  while (is_open && !text.ends_with('\0') && Clock::now() < deadline) {
    pollfd source{ends[0], POLLIN, 0};
    if (poll(&source, 1, /*milliseconds=*/100) <= 0) continue;
    std::array<char, 4096> part{};
    const ssize_t count = read(ends[0], part.data(), part.size());
    is_open = count > 0;
    if (is_open) text.append(part.data(), count);
  }
  close(ends[0]);
  const bool is_complete = text.ends_with('\0');
  // With its end of the pipe open, the child lives, so its id is still its own.
  if (is_open && !is_complete) kill(child, SIGKILL);
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return is_complete ? std::optional<std::string>(text.c_str()) : std::nullopt;
}

} // namespace cliffless::os
