#include "devices/common.hpp"
#include "jit/inspect.hpp"
#include "record/format.hpp"
#include "tools/commands.hpp"
#include "tools/explain/options.hpp"
#include "tools/explain/phrases.hpp"

#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

namespace cliffless {
namespace {

using namespace explain;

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
      inspect_variant(kernel->main.recipe, kernel->main.sample, SurveyDepth::complete);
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
