#include "tools/child_process.hpp"

#include <csignal>
#include <cstring>
#include <iostream>
#include <system_error>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace cliffless {
namespace {

namespace fs = std::filesystem;

constexpr int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

/// While it lives, the forwarded signals and SIGCHLD stay pending, to be taken by next().
class BlockedSignals {
public:
  BlockedSignals() {
    sigemptyset(&blocked_);
    sigaddset(&blocked_, SIGCHLD);
    for (const int signal : forwarded_signals) sigaddset(&blocked_, signal);
    sigprocmask(SIG_BLOCK, &blocked_, &inherited_mask_);
    // If it is ignored, the kernel throws the child's status away.
    inherited_child_action_ = std::signal(SIGCHLD, SIG_DFL);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  ~BlockedSignals() {
    // Those that came as the child ended were meant for the child.
    for (const timespec now{}; sigtimedwait(&blocked_, nullptr, &now) > 0;) {
    }
    restore();
  }

  void restore() const {
    std::signal(SIGCHLD, inherited_child_action_);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
  }

  siginfo_t next() const {
    siginfo_t signal{};
    while (sigwaitinfo(&blocked_, &signal) < 0) {
    }
    return signal;
  }

private:
  sigset_t blocked_{}, inherited_mask_{};
  sighandler_t inherited_child_action_;
};

/// Runs in the child. If the program cannot be started, writes errno to `failures`.
[[noreturn]] void exec_program(const std::vector<std::string>& command,
                               const std::map<std::string, std::string>& variables, int failures) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), /*replace=*/1);
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i)
    arguments[i] = const_cast<char*>(command[i].c_str());
  execvp(arguments[0], arguments.data());
  const int error = errno;
  std::ignore = write(failures, &error, sizeof error);
  _exit(127);
}

int wait_for(pid_t child, const BlockedSignals& signals) {
  int status = 0;
  while (checked(waitpid(child, &status, WNOHANG), "cannot wait for the program") == 0) {
    const siginfo_t signal = signals.next();
    // A terminal's keys reach the whole process group, so the child has those already.
    const bool from_keys =
        signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
    if (signal.si_signo != SIGCHLD && !from_keys && signal.si_pid != child)
      kill(child, signal.si_signo);
  }
  return status;
}

} // namespace

std::string ExitStatus::description() const {
  if (signal == 0) return "exited with status " + std::to_string(code);
  const char* name = sigabbrev_np(signal);
  return "was ended by " + (name ? std::string("SIG") + name : "signal " + std::to_string(signal)) +
         " (" + strsignal(signal) + ")";
}

ExitStatus run_child(const std::vector<std::string>& command,
                     const std::map<std::string, std::string>& variables) {
  const BlockedSignals signals;
  int failures[2];
  checked(pipe2(failures, O_CLOEXEC), "cannot start the program");
  const pid_t child = checked(fork(), "cannot start the program");
  if (child == 0) {
    signals.restore();
    exec_program(command, variables, failures[1]);
  }
  close(failures[1]);
  int error = 0;
  std::ignore = read(failures[0], &error, sizeof error);
  close(failures[0]);

  const int status = wait_for(child, signals);
  if (error != 0) {
    std::cerr << "cliffless: cannot run " << command[0] << ": " << std::strerror(error) << "\n";
    return {.started = false, .code = error == ENOENT ? 127 : 126};
  }
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

int exit_like(const ExitStatus& status) {
  if (status.signal == 0) return status.code;
  std::cout.flush();
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(status.signal, SIG_DFL);
  std::raise(status.signal);
  return 128 + status.signal;
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  fs::path parent = fs::temp_directory_path(error);
  if (error) parent = "/tmp";
  std::string name = fs::absolute(parent / "cliffless-XXXXXX");
  if (!mkdtemp(name.data()))
    throw std::system_error(errno, std::generic_category(),
                            "cannot make a folder in " + parent.string());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace cliffless
