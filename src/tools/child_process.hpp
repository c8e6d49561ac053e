// Runs a program as if the user had: its streams, its signals and its exit status all pass through.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace cliffless {

struct ExitStatus {
  /// If false, the reason has been printed, and `code` is a shell's 126 or 127.
  bool started = true;
  int code = 0;   ///< Its exit status, unless a signal ended it.
  int signal = 0; ///< Zero if it exited.

  /// "exited with status 3", "was ended by SIGSEGV (Segmentation fault)"
  std::string description() const;
};

/// Finds `command[0]` as a shell would, and waits for it. `variables` are added to the environment.
/// Meanwhile the signals that would end this process go to the child instead, so the caller gets to
/// report. The caller has no other thread.
ExitStatus run_child(const std::vector<std::string>& command,
                     const std::map<std::string, std::string>& variables);

/// Ends this process by the child's signal, without a core dump or any destructor. If the child
/// exited, returns its status.
int exit_like(const ExitStatus& status);

/// A private folder for a child to leave its records in. It is removed with all that it holds.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

} // namespace cliffless
