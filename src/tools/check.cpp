#include "check/log.hpp"
#include "support/settings.hpp"
#include "tools/child_process.hpp"
#include "tools/commands.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>

namespace cliffless {
namespace {

/// Also returns the log, which has a character for each event.
std::pair<ExitStatus, std::string> run_checked(const std::vector<std::string>& command) {
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "events";
  const ExitStatus status = run_child(command, {{check_log_variable, log}});
  std::string events;
  std::ifstream(log) >> events;
  return {status, events};
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

} // namespace

int check_program(const std::vector<std::string>& command) {
  const auto [status, events] = run_checked(command);
  if (!status.started) return status.code;

  const auto count = [&](check::Event event) { return std::ranges::count(events, char(event)); };
  const std::size_t faults = count(check::Event::fault);
  std::cerr << "cliffless check: ";
  if (count(check::Event::started) == 0)
    std::cerr << command[0] << " was not built with Cliffless, so nothing was checked";
  else
    std::cerr << "checked " << counted(count(check::Event::kernel), "kernel") << " and found "
              << (faults == 0 ? "nothing wrong" : counted(faults, "fault"));
  const bool has_failed = status.signal != 0 || status.code != 0;
  if (has_failed) std::cerr << "; the program " << status.description();
  std::cerr << "\n";
  return has_failed || faults == 0 ? exit_like(status) : 1;
}

} // namespace cliffless
