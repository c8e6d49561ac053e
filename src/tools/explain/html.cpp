// One page that needs nothing else: it has no script, and its policy forbids any.
#include "tools/explain/html.hpp"
#include "tools/explain/source_files.hpp"
#include "tools/explain/style_sheet.hpp"

#include <cmath>
#include <ostream>
#include <set>

namespace cliffless::explain {
namespace {

constexpr std::size_t coloured_kernels = 6, max_in_full = 40;
constexpr std::size_t context_lines = 2, max_busy_lines = 30;

std::string legend_key(std::size_t kernel) {
  return "<span class='key " + colour_of(kernel) + "'>" + number(kernel + 1) + "</span>";
}

bool has_major_finding(const KernelReport& kernel) {
  return !std::ranges::all_of(kernel.findings, &Finding::is_minor);
}

void write_times(const Report& report, std::ostream& out) {
  const std::vector<TimeRow> rows = time_rows(report);
  double longest = 1e-9;
  for (const TimeRow& row : rows) longest = std::max(longest, row.seconds);
  const auto write_row = [&](const std::string& colour, const std::string& markup, double seconds) {
    out << "<tr><td>" << markup << "<td>" << time_text(seconds) << "<td><div class='bar " << colour
        << "' style='width:" << std::round(100 * seconds / longest) << "%'></div>\n";
  };
  const auto write_plain_row = [&](Category category, const std::string& name,
                                   const std::string& detail, double seconds) {
    write_row(colour_of(category),
              "<span class='key " + colour_of(category) + "'></span>" + name +
                  (detail.empty() ? "" : "<small>" + escaped(detail) + "</small>"),
              seconds);
  };

  out << "<section><h2>Where the time goes</h2><table class=times>\n";
  double others = 0;
  for (std::size_t index = 0; index < report.kernels.size(); ++index) {
    const KernelReport& kernel = report.kernels[index];
    if (index < coloured_kernels)
      write_row(colour_of(index),
                "<a href='#kernel-" + number(index + 1) + "'>" + legend_key(index) +
                    escaped(kernel.name) + "</a>",
                kernel.launches().seconds);
    else
      others += kernel.launches().seconds;
  }
  if (report.kernels.size() > coloured_kernels)
    write_plain_row(Category::kernels,
                    counted(report.kernels.size() - coloured_kernels, "other kernel"), "", others);
  for (const TimeRow& row : rows)
    if (row.category != Category::kernels)
      write_plain_row(row.category, name_of(row.category), row.detail, row.seconds);
  out << "</table></section>\n";
}

struct Annotation {
  std::string style, text;
};

std::map<Location, Annotation> annotations_of(const KernelReport& kernel) {
  std::map<Location, Annotation> annotations;
  for (const Finding& finding : kernel.findings)
    for (const SourceLine& line : finding.lines) {
      Annotation& annotation = annotations[Location(line.line)];
      if (annotation.style.empty()) annotation.style = finding.is_minor ? "minor" : "bad";
      annotation.text += (annotation.text.empty() ? "" : "; ") + finding.headline;
    }
  for (const Optimization& optimization : kernel.optimizations)
    for (const std::string& line : optimization.lines)
      annotations.try_emplace(Location(line), Annotation{"good", optimization.text});
  return annotations;
}

/// The kernel's own line, the annotated and the busiest ones, and those around them.
std::set<Location> lines_to_show(const KernelReport& kernel,
                                 const std::map<Location, Annotation>& annotations,
                                 const std::map<std::string, double>& shares) {
  std::multimap<double, std::string, std::greater<>> by_share;
  for (const auto& [line, share] : shares) by_share.emplace(share, line);
  std::vector<Location> wanted{Location(kernel.main.place)};
  for (const auto& [share, line] : by_share)
    if (wanted.size() <= max_busy_lines && share >= 0.01) wanted.emplace_back(line);
  for (const auto& [place, annotation] : annotations) wanted.push_back(place);
  std::set<Location> shown;
  for (const Location& place : wanted)
    for (std::size_t line = place.line - std::min(place.line, context_lines);
         line <= place.line + context_lines; ++line)
      shown.emplace(place.file, line);
  return shown;
}

void write_source(const KernelReport& kernel, SourceFiles& sources, std::ostream& out) {
  const std::map<Location, Annotation> annotations = annotations_of(kernel);
  const std::map<std::string, double> shares =
      kernel.survey ? kernel.survey->line_shares : std::map<std::string, double>();
  std::optional<Location> previous;
  for (const Location& place : lines_to_show(kernel, annotations, shares)) {
    const std::optional<std::string> text = sources.line(kernel, place);
    if (!text) continue;
    if (!previous) out << "<div class='source scroll'><table>\n";
    if (!previous || previous->file != place.file || previous->line + 1 != place.line)
      out << "<tr><th colspan=3>" << escaped(place.file)
          << (previous ? "" : "<span>% of the instructions, estimated</span>") << "\n";
    previous = place;
    const auto annotation = annotations.find(place);
    const auto share = shares.find(place.text());
    out << "<tr" << (annotation != annotations.end() ? " class=" + annotation->second.style : "")
        << "><td>" << place.line << "<td>"
        << (share != shares.end() && share->second >= 0.01 ? percent(share->second) : "")
        << "<td><code>" << escaped(*text) << "</code>";
    if (annotation != annotations.end())
      out << "<em>" << escaped(annotation->second.text) << "</em>";
    out << "</td>\n";
  }
  out << (previous ? "</table></div>\n"
                   : "<p class=soft>Its source is no longer where it was compiled.</p>\n");
}

void write_kernel(const Report& report, std::size_t index, SourceFiles& sources,
                  std::ostream& out) {
  const KernelReport& kernel = report.kernels[index];
  out << "<section class=kernel id=kernel-" << index + 1 << "><h2><span>" << legend_key(index)
      << escaped(kernel.name) << "</span><span class=soft>" << time_text(kernel.launches().seconds)
      << ", " << escaped(percent(report.share_of(kernel))) << "</span></h2>\n<p>"
      << escaped(launch_summary(kernel));
  if (report.devices.size() > 1) out << ", on " << escaped(report.devices[kernel.device].name);
  if (const std::string memory = memory_summary(kernel); !memory.empty())
    out << "; " << escaped(memory);
  out << ".</p>\n";
  if (const std::string done = describe(kernel.optimizations); !done.empty())
    out << "<p class='done good'><b>Done:</b> " << escaped(done) << ".</p>\n";
  if (!kernel.unfused.empty())
    out << "<p class='done'><b>Apart:</b> " << escaped(kernel.unfused) << ".</p>\n";
  const auto write_finding = [&](const Finding& finding, const char* style) {
    out << "<div class='finding " << style << "'><p><b>" << escaped(title_of(finding)) << ":</b> "
        << escaped(explanation_of(finding)) << "</p><p><b>Fix:</b> " << escaped(finding.remedy)
        << "</p></div>\n";
  };
  for (const Finding& finding : kernel.findings)
    write_finding(finding, finding.is_minor ? "minor" : "bad");
  if (kernel.shortfall) write_finding(*kernel.shortfall, "minor");
  if (index < max_in_full || !kernel.findings.empty()) write_source(kernel, sources, out);
  out << "</section>\n";
}

void write_charts(const Report& report, std::ostream& out) {
  out << "<div class=pair>\n";
  write_times(report, out);
  for (std::size_t device = 0; device < report.devices.size(); ++device) {
    if (!report.devices[device].peak) continue;
    out << "<section><h2>Roofline <span class=soft>of " << escaped(report.devices[device].name)
        << "</span></h2>\n";
    draw_roofline(report, device, out);
    out << "</section>\n";
  }
  out << "</div>\n";
  if (report.spans.empty()) return;
  out << "<section><h2>Timeline</h2><div class=scroll>\n";
  draw_timeline(report, out);
  out << "</div>\n";
  const Cost& launches = report.costs[Activity::kernel];
  if (report.dropped_spans > 0 || launches.timed + launches.unfinished < launches.count)
    out << "<p class=soft>It shows a sample of short commands, and of a long run the start and the "
           "end.</p>\n";
  out << "</section>\n";
}

} // namespace

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char character : printable(text))
    if (std::string_view("<>&'\"").find(character) != std::string_view::npos)
      markup += "&#" + std::to_string(int{character}) + ";";
    else
      markup += character;
  return markup;
}

std::string colour_of(std::size_t kernel) {
  return kernel < coloured_kernels ? "k" + number(kernel + 1) : colour_of(Category::kernels);
}

std::string colour_of(Category category) {
  constexpr std::array names = {"kernels", "compilation", "transfers", "shared", "layout"};
  return names[static_cast<std::size_t>(category)];
}

void write_html(const Report& report, std::ostream& out) {
  const bool is_clean = report.run.status.signal == 0 && report.processes > 0 &&
                        std::ranges::none_of(report.kernels, has_major_finding);
  out << "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
      << "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
         "'unsafe-inline'\">\n"
      << "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
      << "<title>cliffless explain " << escaped(report.run.command[0]) << "</title>\n<style>"
      << style_sheet << "</style>\n<header><h1><span>cliffless explain</span> "
      << escaped(llvm::join(report.run.command, " ")) << "</h1>\n<p class=soft>It "
      << escaped(describe_exit(report)) << ".";
  for (const DeviceReport& device : report.devices) out << " " << escaped(describe(device)) << ".";
  out << "</p>\n<p class='verdict " << (is_clean ? "good" : "bad") << "'>"
      << escaped(summary(report)) << "</p>\n";
  for (const std::string& note : report.notes)
    out << "<p class=soft>Note: " << escaped(note) << ".</p>\n";
  out << "</header>\n<main>\n";
  if (!time_rows(report).empty()) write_charts(report, out);
  SourceFiles sources;
  for (std::size_t index = 0; index < report.kernels.size(); ++index)
    write_kernel(report, index, sources, out);
  out << "</main></html>\n";
}

} // namespace cliffless::explain
