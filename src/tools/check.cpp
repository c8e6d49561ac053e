#include "check/log.hpp"
#include "tools/child.hpp"
#include "tools/commands.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>

namespace cliffless {
namespace {

struct Outcome {
  ChildEnd end;
  std::string events;

  std::size_t count(check::Event event) const {
    return std::ranges::count(events, static_cast<char>(event));
  }
};

Outcome run_checked(const std::vector<std::string>& command) {
  const ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "events";
  Outcome outcome{run_child(command, {{check::log_variable, log}}), {}};
  std::ifstream(log) >> outcome.events;
  return outcome;
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

} // namespace

int check_program(const std::vector<std::string>& command) {
  const Outcome outcome = run_checked(command);
  if (!outcome.end.started) return outcome.end.code;

  const std::size_t faults = outcome.count(check::Event::fault);
  std::cerr << "cliffless check: ";
  if (outcome.count(check::Event::started) == 0)
    std::cerr << command[0] << " was not built with Cliffless, so nothing was checked";
  else
    std::cerr << "checked " << counted(outcome.count(check::Event::kernel), "kernel")
              << " and found " << (faults == 0 ? "nothing wrong" : counted(faults, "fault"));
  const bool has_failed = outcome.end.signal != 0 || outcome.end.code != 0;
  if (has_failed) std::cerr << "; the program " << outcome.end.description();
  std::cerr << "\n";
  return has_failed || faults == 0 ? end_like(outcome.end) : 1;
}

} // namespace cliffless
