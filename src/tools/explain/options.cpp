#include "tools/explain/options.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include <unistd.h>

namespace cliffless::explain {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject(const std::string& problem) { throw std::invalid_argument(problem); }

bool is_program(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  std::string start(4, ' ');
  std::ifstream(path).read(start.data(), 4);
  return start == "\177ELF" || start.starts_with("#!");
}

/// A long run must not end in a report that has nowhere to go, and a forgotten FILE must not cost
/// the user the program.
void check_output(const std::string& option, const std::string& path) {
  if (path == "-") return;
  if (is_program(path)) reject(option + " needs a file to write, and " + path + " is a program");
  std::error_code error;
  if (fs::is_directory(path, error)) reject("cannot write " + path + ": it is a folder");
  const fs::path target =
      fs::exists(path, error) ? fs::path(path) : fs::absolute(path).parent_path() / ".";
  if (access(target.c_str(), W_OK) != 0)
    reject("cannot write " + path + ": " + std::strerror(errno));
}

} // namespace

const char* const usage = R"(Usage: cliffless explain [OPTION...] PROGRAM [ARGUMENT...]

Runs the program, and then says on standard error where its time went and what to fix.

  --html FILE     Also write a page with a roofline plot, a timeline and annotated source
  --json FILE     Also write the report for scripts
  --trace FILE    Also write the timeline for Perfetto. This times every command, however short
  --show ir|asm   Print one kernel's optimised LLVM IR or assembly on standard output
  --kernel WHICH  For --show: its number in the report, or a part of its name or file:line.
                  The default is the costliest

A FILE of "-" is standard output.
)";

Options Options::parse(std::span<const std::string> arguments) {
  Options options;
  std::string show;
  const std::map<std::string, std::string*> values = {{"--html", &options.html},
                                                      {"--json", &options.json},
                                                      {"--trace", &options.trace},
                                                      {"--show", &show},
                                                      {"--kernel", &options.kernel}};
  auto next = arguments.begin();
  while (next != arguments.end() && next->starts_with('-')) {
    const std::string& argument = *next++;
    if (argument == "--") break;
    options.wants_help = argument == "--help" || argument == "-h";
    if (options.wants_help) return options;
    const std::string name = argument.substr(0, argument.find('='));
    const auto value = values.find(name);
    if (value == values.end()) reject("unknown option \"" + name + "\"");
    if (!value->second->empty()) reject(name + " is given twice");
    if (name != argument)
      *value->second = argument.substr(name.size() + 1);
    else if (next != arguments.end() && !next->starts_with("--"))
      *value->second = *next++;
    if (value->second->empty()) reject(name + " needs a value");
  }
  options.command.assign(next, arguments.end());

  if (!show.empty() && show != "ir" && show != "asm")
    reject("--show takes ir or asm, not \"" + show + "\"");
  if (!show.empty()) options.listing = show == "ir" ? Listing::ir : Listing::assembly;
  if (show.empty() && !options.kernel.empty()) reject("--kernel needs --show");
  std::set<fs::path> outputs;
  for (const char* option : {"--html", "--json", "--trace"}) {
    const std::string& path = *values.at(option);
    if (path.empty()) continue;
    check_output(option, path);
    if (path != "/dev/null" && !outputs.insert(fs::absolute(path).lexically_normal()).second)
      reject("two reports cannot both go to " + path);
  }
  if (options.command.empty()) reject("no program to run");
  return options;
}

} // namespace cliffless::explain
