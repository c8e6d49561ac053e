#include "tools/explain/phrases.hpp"
#include "tools/explain/source_files.hpp"

#include <llvm/Support/FormatVariadic.h>

#include <algorithm>
#include <sstream>
#include <utility>

namespace cliffless::explain {
namespace {

constexpr std::size_t width = 100;
/// Beyond the first, a kernel without findings gets one line. Beyond the second, it gets none.
constexpr std::size_t max_in_full = 8, max_listed = 40;
constexpr std::size_t max_notes = 6;

/// Wraps the text, with later lines under its start.
void paragraph(std::ostream& out, const std::string& lead, const std::string& text) {
  std::string line = lead;
  std::istringstream words(printable(text));
  for (std::string word; words >> word;) {
    if (line.size() > lead.size() && line.size() + 1 + word.size() > width) {
      out << line << '\n';
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  out << line << '\n';
}

/// The rank of the first kernel that has the same finding. One line of a template makes many.
std::size_t first_with(const Report& report, const Finding& finding) {
  const auto has_it = [&](const KernelReport& kernel) {
    return std::ranges::any_of(kernel.findings, [&](const Finding& other) {
      return title_of(other) == title_of(finding) && other.detail == finding.detail;
    });
  };
  return std::ranges::find_if(report.kernels, has_it) - report.kernels.begin();
}

void write_finding(std::ostream& out, const std::string& lead, const KernelReport& kernel,
                   const Finding& finding, SourceFiles& sources) {
  const std::string& place = finding.lines[0].line;
  const std::string indent(lead.find_first_not_of(' '), ' ');
  paragraph(out, lead, title_of(finding) + ": " + explanation_of(finding));
  const std::string source = printable(sources.line(kernel, Location(place)).value_or(""));
  if (const std::size_t start = source.find_first_not_of(' '); start != std::string::npos)
    out << indent << "       | " << source.substr(start) << '\n';
  paragraph(out, indent + "Fix:   ", finding.remedy);
}

void write_kernel(std::ostream& out, const Report& report, std::size_t index,
                  SourceFiles& sources) {
  const KernelReport& kernel = report.kernels[index];
  const std::string rank = number(index + 1) + ". ", indent(rank.size(), ' ');
  out << '\n' << rank << printable(kernel.name);
  if (report.devices.size() > 1) out << " on " << printable(report.devices[kernel.device].name);
  if (kernel.launches().timed > 0)
    out << ": " << time_text(kernel.launches().seconds) << ", " << percent(report.share_of(kernel));
  out << '\n';
  paragraph(out, indent, launch_summary(kernel));
  if (const std::string memory = memory_summary(kernel); !memory.empty())
    paragraph(out, indent, memory);
  if (const std::string done = describe(kernel.optimizations); !done.empty())
    paragraph(out, indent + "Done:  ", done);
  if (!kernel.unfused.empty()) paragraph(out, indent + "Apart: ", kernel.unfused + ".");
  for (const Finding& finding : kernel.findings) {
    const std::string lead = indent + (finding.is_minor ? "Minor: " : "Slow:  ");
    if (const std::size_t first = first_with(report, finding); first < index)
      paragraph(out, lead,
                title_of(finding) + other_locations(finding) + ", as in " + number(first + 1) +
                    ".");
    else
      write_finding(out, lead, kernel, finding, sources);
  }
  if (kernel.shortfall) write_finding(out, indent + "Far:   ", kernel, *kernel.shortfall, sources);
}

void write_kernels(std::ostream& out, const Report& report) {
  SourceFiles sources;
  std::size_t unlisted = 0;
  bool follows_brief = false;
  for (std::size_t index = 0; index < report.kernels.size(); ++index) {
    const KernelReport& kernel = report.kernels[index];
    if (index < max_in_full || !kernel.findings.empty() || kernel.shortfall ||
        kernel.launches().unfinished > 0) {
      write_kernel(out, report, index, sources);
      follows_brief = false;
    } else if (index < max_listed) {
      out << (std::exchange(follows_brief, true) ? "" : "\n") << index + 1 << ". "
          << printable(kernel.name) << ": " << time_text(kernel.launches().seconds) << ", "
          << counted(kernel.launches().count, "launch", "launches") << '\n';
    } else {
      ++unlisted;
    }
  }
  if (unlisted > 0) out << "and " << counted(unlisted, "more kernel") << ", which --json lists\n";
}

} // namespace

void write_text(const Report& report, std::ostream& out) {
  out << '\n';
  paragraph(out, "",
            "cliffless explain: " + report.run.command[0] + " " + describe_exit(report) + ".");
  for (const DeviceReport& device : report.devices) paragraph(out, "Device: ", describe(device));
  const std::vector<TimeRow> rows = time_rows(report);
  if (!rows.empty()) out << '\n';
  for (const TimeRow& row : rows)
    paragraph(out, llvm::formatv("{0,-15}{1,-10}", name_of(row.category), time_text(row.seconds)),
              row.detail);
  write_kernels(out, report);
  if (!rows.empty()) out << '\n';
  for (const std::string& note :
       std::span(report.notes).first(std::min(report.notes.size(), max_notes)))
    paragraph(out, "Note: ", note + ".");
  if (report.notes.size() > max_notes)
    paragraph(out, "Note: ",
              "--html and --json have " + number(report.notes.size() - max_notes) + " more.");
  paragraph(out, "", summary(report));
}

} // namespace cliffless::explain
