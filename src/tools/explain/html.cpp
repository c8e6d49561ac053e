// One page that needs nothing else: it has no script, and its policy forbids any.
#include "tools/explain/markup.hpp"
#include "tools/explain/sources.hpp"
#include "tools/explain/style.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <set>

namespace cliffless::explain {
namespace {

constexpr std::size_t coloured_kernels = 6, most_in_full = 40;
constexpr std::size_t context_lines = 2, most_busy_lines = 30;

std::string key_of(std::size_t kernel) {
  return "<span class='key " + colour_of(kernel) + "'>" + number(kernel + 1) + "</span>";
}

bool has_major_finding(const KernelReport& kernel) {
  return !std::ranges::all_of(kernel.findings, &Finding::is_minor);
}

void write_times(const Report& report, std::ostream& out) {
  const std::vector<Row> rows = time_rows(report);
  double longest = 1e-9;
  for (const Row& row : rows) longest = std::max(longest, row.seconds);
  const auto write_row = [&](const std::string& colour, const std::string& markup, double seconds) {
    out << "<tr><td>" << markup << "<td>" << time_text(seconds) << "<td><div class='bar " << colour
        << "' style='width:" << std::round(100 * seconds / longest) << "%'></div>\n";
  };
  const auto write_plain_row = [&](Heading heading, const std::string& name,
                                   const std::string& detail, double seconds) {
    write_row(colour_of(heading),
              "<span class='key " + colour_of(heading) + "'></span>" + name +
                  (detail.empty() ? "" : "<small>" + escaped(detail) + "</small>"),
              seconds);
  };

  out << "<section><h2>Where the time goes</h2><table class=times>\n";
  double others = 0;
  for (std::size_t index = 0; index < report.kernels.size(); ++index) {
    const KernelReport& kernel = report.kernels[index];
    if (index < coloured_kernels)
      write_row(colour_of(index),
                "<a href='#kernel-" + number(index + 1) + "'>" + key_of(index) +
                    escaped(kernel.name) + "</a>",
                kernel.launches().seconds);
    else
      others += kernel.launches().seconds;
  }
  if (report.kernels.size() > coloured_kernels)
    write_plain_row(Heading::kernels,
                    counted(report.kernels.size() - coloured_kernels, "other kernel"), "", others);
  for (const Row& row : rows)
    if (row.heading != Heading::kernels)
      write_plain_row(row.heading, name_of(row.heading), row.detail, row.seconds);
  out << "</table></section>\n";
}

struct Annotation {
  std::string tone, text;
};

std::map<Place, Annotation> annotations_of(const KernelReport& kernel) {
  std::map<Place, Annotation> annotations;
  for (const Finding& finding : kernel.findings)
    for (const SourceLine& line : finding.lines) {
      Annotation& annotation = annotations[Place(line.line)];
      if (annotation.tone.empty()) annotation.tone = finding.is_minor ? "minor" : "bad";
      annotation.text += (annotation.text.empty() ? "" : "; ") + finding.headline;
    }
  for (const Achievement& achievement : kernel.achievements)
    for (const std::string& line : achievement.lines)
      annotations.try_emplace(Place(line), Annotation{"good", achievement.text});
  return annotations;
}

/// The kernel's own line, the annotated and the busiest ones, and those around them.
std::set<Place> lines_to_show(const KernelReport& kernel,
                              const std::map<Place, Annotation>& annotations,
                              const std::map<std::string, double>& shares) {
  std::multimap<double, std::string, std::greater<>> by_share;
  for (const auto& [line, share] : shares) by_share.emplace(share, line);
  std::vector<Place> wanted{Place(kernel.main.place)};
  for (const auto& [share, line] : by_share)
    if (wanted.size() <= most_busy_lines && share >= 0.01) wanted.emplace_back(line);
  for (const auto& [place, annotation] : annotations) wanted.push_back(place);
  std::set<Place> shown;
  for (const Place& place : wanted)
    for (std::size_t line = place.line - std::min(place.line, context_lines);
         line <= place.line + context_lines; ++line)
      shown.emplace(place.file, line);
  return shown;
}

void write_source(const KernelReport& kernel, Sources& sources, std::ostream& out) {
  const std::map<Place, Annotation> annotations = annotations_of(kernel);
  const std::map<std::string, double> shares =
      kernel.survey ? kernel.survey->line_shares : std::map<std::string, double>();
  std::optional<Place> previous;
  for (const Place& place : lines_to_show(kernel, annotations, shares)) {
    const std::optional<std::string> text = sources.line(kernel, place);
    if (!text) continue;
    if (!previous) out << "<div class='source scroll'><table>\n";
    if (!previous || previous->file != place.file || previous->line + 1 != place.line)
      out << "<tr><th colspan=3>" << escaped(place.file)
          << (previous ? "" : "<span>% of the instructions, estimated</span>") << "\n";
    previous = place;
    const auto annotation = annotations.find(place);
    const auto share = shares.find(place.text());
    out << "<tr" << (annotation != annotations.end() ? " class=" + annotation->second.tone : "")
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

void write_kernel(const Report& report, std::size_t index, Sources& sources, std::ostream& out) {
  const KernelReport& kernel = report.kernels[index];
  out << "<section class=kernel id=kernel-" << index + 1 << "><h2><span>" << key_of(index)
      << escaped(kernel.name) << "</span><span class=soft>" << time_text(kernel.launches().seconds)
      << ", " << escaped(percent(report.share_of(kernel))) << "</span></h2>\n<p>"
      << escaped(launch_summary(kernel));
  if (report.devices.size() > 1) out << ", on " << escaped(report.devices[kernel.device].name);
  if (const std::string memory = memory_summary(kernel); !memory.empty())
    out << "; " << escaped(memory);
  out << ".</p>\n";
  std::vector<std::string> done(kernel.achievements.size());
  std::ranges::transform(kernel.achievements, done.begin(),
                         [](const Achievement& one) { return describe(one); });
  if (!done.empty())
    out << "<p class='done good'><b>Done:</b> " << escaped(joined(done, "; ")) << ".</p>\n";
  for (const Finding& finding : kernel.findings)
    out << "<div class='finding " << (finding.is_minor ? "minor" : "bad") << "'><p><b>"
        << escaped(title_of(finding)) << ":</b> " << escaped(finding.detail + other_places(finding))
        << (finding.is_minor ? ". It cost little in this run." : ".") << "</p><p><b>Fix:</b> "
        << escaped(finding.remedy) << "</p></div>\n";
  if (index < most_in_full || !kernel.findings.empty()) write_source(kernel, sources, out);
  out << "</section>\n";
}

void write_charts(const Report& report, std::ostream& out) {
  out << "<div class=pair>\n";
  write_times(report, out);
  for (std::size_t device = 0; device < report.devices.size(); ++device) {
    if (!report.devices[device].limits) continue;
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
  return kernel < coloured_kernels ? "k" + number(kernel + 1) : colour_of(Heading::kernels);
}

std::string colour_of(Heading heading) {
  constexpr std::array names = {"kernels", "compilation", "transfers", "shared", "layout"};
  return names[static_cast<std::size_t>(heading)];
}

void write_html(const Report& report, std::ostream& out) {
  const bool is_well = report.run.end.signal == 0 && report.processes > 0 &&
                       std::ranges::none_of(report.kernels, has_major_finding);
  out << "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
      << "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
         "'unsafe-inline'\">\n"
      << "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
      << "<title>cliffless explain " << escaped(report.run.command[0]) << "</title>\n<style>"
      << style_sheet << "</style>\n<header><h1><span>cliffless explain</span> "
      << escaped(joined(report.run.command, " ")) << "</h1>\n<p class=soft>It "
      << escaped(outcome(report)) << ".";
  for (const DeviceReport& device : report.devices) out << " " << escaped(describe(device)) << ".";
  out << "</p>\n<p class='verdict " << (is_well ? "good" : "bad") << "'>"
      << escaped(verdict(report)) << "</p>\n";
  for (const std::string& note : report.notes)
    out << "<p class=soft>Note: " << escaped(note) << ".</p>\n";
  out << "</header>\n<main>\n";
  if (!time_rows(report).empty()) write_charts(report, out);
  Sources sources;
  for (std::size_t index = 0; index < report.kernels.size(); ++index)
    write_kernel(report, index, sources, out);
  out << "</main></html>\n";
}

} // namespace cliffless::explain
