#include "jit/inspect.hpp"
#include "record/format.hpp"
#include "support/clock.hpp"
#include "tools/commands.hpp"
#include "tools/explain/phrases.hpp"

#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

#include <unistd.h>

namespace cliffless {
namespace {

using namespace explain;
namespace fs = std::filesystem;

enum class Listing : std::uint8_t { ir, assembly };

struct Options {
  /// Throws std::invalid_argument, also for a file that could not or should not be written.
  static Options parse(std::span<const std::string> arguments);

  bool wants_help = false;
  std::string html, json, trace; ///< Empty: not wanted. "-": standard output.
  std::optional<Listing> listing;
  std::string kernel;
  std::vector<std::string> command;
};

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

constexpr const char* usage = R"(Usage: cliffless explain [OPTION...] PROGRAM [ARGUMENT...]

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

Report run_and_record(const Options& options) {
  const TemporaryFolder folder;
  std::map<std::string, std::string> variables{{record::folder_variable, folder.path()}};
  if (!options.trace.empty()) variables[record::time_all_variable] = "1";
  const std::uint64_t start = now_ns();
  const ExitStatus status = run_child(options.command, variables);
  const double seconds = double(now_ns() - start) / 1e9;
  return merge_records({options.command, status, seconds}, read_records(folder.path(), start));
}

/// Returns false.
bool print_error(const std::string& problem) {
  std::cerr << "cliffless explain: " << printable(problem) << "\n";
  return false;
}

bool write_file(const std::string& path, const Report& report,
                void (*write)(const Report&, std::ostream&)) {
  if (path.empty()) return true;
  std::ofstream file;
  if (path != "-") file.open(path);
  std::ostream& out = path == "-" ? std::cout : file;
  write(report, out);
  return out.flush() || print_error("cannot write " + path + ": " + std::strerror(errno));
}

/// An exact rank, name or place wins over a part of a name.
const KernelReport* find_kernel(const Report& report, const std::string& which) {
  for (std::size_t index = 0; index < report.kernels.size(); ++index) {
    const VariantRecord& main = report.kernels[index].main;
    if (which == std::to_string(index + 1) || which == main.title || which == main.place)
      return &report.kernels[index];
  }
  for (const KernelReport& kernel : report.kernels)
    if (kernel.name.find(which) != std::string::npos) return &kernel;
  return nullptr;
}

bool show(const Report& report, const Options& options) try {
  const KernelReport* kernel = find_kernel(report, options.kernel);
  if (!kernel)
    return print_error(report.kernels.empty()
                           ? "there is no kernel to show"
                           : "no kernel matches \"" + options.kernel + "\"; the report lists them");
  const Survey survey =
      inspect_variant(kernel->main.encoded_inputs, kernel->main.sample, SurveyDepth::complete);
  const char* comment = options.listing == Listing::ir ? "; "
                        : kernel->main.device.is_gpu   ? "// "
                                                       : "# ";
  std::cout << comment << printable(kernel->name) << "\n"
            << (options.listing == Listing::ir ? survey.ir : survey.assembly);
  return std::cout.flush() || errno == EPIPE || print_error("cannot write the listing");
} catch (const std::exception& error) {
  return print_error(error.what());
}

} // namespace

int explain_program(std::span<const std::string> arguments) {
  Options options;
  try {
    options = Options::parse(arguments);
  } catch (const std::invalid_argument& error) {
    print_error(error.what());
    std::cerr << "\n" << usage;
    return 2;
  }
  if (options.wants_help) return (std::cout << usage) ? 0 : 1;

  Report report = run_and_record(options);
  if (!report.run.status.started) return report.run.status.code;
  // A reader that has gone must not cost the other reports, or the program's status.
  std::signal(SIGPIPE, SIG_IGN);
  analyse(report);

  std::ostringstream text;
  write_text(report, text);
  std::cerr << text.str();
  bool is_complete = write_file(options.html, report, write_html);
  is_complete &= write_file(options.json, report, write_json);
  is_complete &= write_file(options.trace, report, write_trace);
  if (options.listing) is_complete &= show(report, options);
  const int status = exit_like(report.run.status);
  return status == 0 && !is_complete ? 1 : status;
}

} // namespace cliffless
