#include "tools/explain/words.hpp"

#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>

namespace cliffless::explain {
namespace {

/// Three digits, but no zeros after the point of a whole number.
std::string figure(double value) {
  char text[32];
  std::snprintf(text, sizeof text, value >= 99.95 ? "%.0f" : "%.3g", value);
  return text;
}

bool steers(char32_t character) {
  return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
         (character >= 0x202a && character <= 0x202e) ||
         (character >= 0x2066 && character <= 0x2069);
}

/// Adds "2 copies to the device (1 MB)" if there were any.
void add_moves(std::vector<std::string>& parts, const Cost& cost, const std::string& one,
               const std::string& many, const std::string& where = {}) {
  if (cost.count > 0)
    parts.push_back(counted(cost.count, one, many) + where + " (" +
                    bytes_text(double(cost.amount)) + ")");
}

} // namespace

std::string number(std::uint64_t value) {
  std::string text = std::to_string(value);
  for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string time_text(double seconds) {
  if (seconds >= 0.9995) return figure(seconds) + " s";
  if (seconds >= 0.9995e-3 || seconds == 0) return figure(seconds * 1e3) + " ms";
  return figure(std::round(seconds * 1e8) / 100) + " us";
}

std::string scaled(double value, const std::string& unit) {
  const char* prefixes[] = {"", "k", "M", "G", "T", "P"};
  std::size_t power = 0;
  for (; value >= 999.5 && power + 1 < std::size(prefixes); ++power) value /= 1000;
  return figure(value) + " " + prefixes[power] + unit;
}

std::string bytes_text(double bytes) {
  return bytes < 100'000 ? counted(std::llround(bytes), "byte") : scaled(bytes, "B");
}

std::string percent(double share) {
  return share < 0.0095 ? "<1%" : number(std::llround(100 * share)) + "%";
}

std::string counted(std::uint64_t count, const std::string& one, const std::string& many) {
  return number(count) + " " + (count == 1 ? one : many.empty() ? one + "s" : many);
}

std::string joined(const std::vector<std::string>& parts, const std::string& separator) {
  std::string text;
  for (const std::string& part : parts)
    text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return joined(parts, "");
  return joined({parts.begin(), parts.end() - 1}, ", ") + " and " + parts.back();
}

std::string printable(std::string_view text) {
  std::string result;
  const auto* next = reinterpret_cast<const llvm::UTF8*>(text.data());
  for (const llvm::UTF8* end = next + text.size(); next < end;) {
    const llvm::UTF8* start = next;
    llvm::UTF32 character = 0;
    if (llvm::convertUTF8Sequence(&next, end, &character, llvm::strictConversion) !=
        llvm::conversionOK) {
      next = start + 1;
      character = 0;
    }
    if (character == '\t')
      result += "    ";
    else if (steers(character))
      result += '?';
    else
      result.append(start, next);
  }
  return result;
}

std::string outcome(const Report& report) {
  std::string text = report.run.end.description() + " after " + time_text(report.run.seconds);
  if (report.processes > 1) text += ", with " + counted(report.processes, "process", "processes");
  return text;
}

std::string verdict(const Report& report) {
  if (report.processes == 0)
    return "It was not built with Cliffless, and ran no program that was, so there is nothing to "
           "explain. Compile it with cliffless++.";
  if (report.kernels.empty()) return "It launched no kernel.";
  std::set<std::string> major, minor;
  std::string first, last_words;
  for (const KernelReport& kernel : report.kernels) {
    for (const Finding& finding : kernel.findings) {
      (finding.is_minor ? minor : major).insert(title_of(finding));
      if (first.empty() && !finding.is_minor) first = title_of(finding);
    }
    if (report.run.end.signal != 0 && kernel.was_launched_last)
      last_words = "The last kernel that it launched was " + kernel.name + ". ";
  }
  if (!major.empty())
    return last_words + counted(major.size(), "thing") + " to fix" +
           (major.size() > 1 ? ". Start with " : ": ") + first + ".";
  if (std::ranges::none_of(report.kernels,
                           [](const KernelReport& kernel) { return kernel.survey.has_value(); }))
    return last_words + "No kernel could be examined.";
  if (!last_words.empty()) return last_words + "Nothing that ran was needlessly slow.";
  return minor.empty() ? "Nothing to fix."
                       : "Nothing to fix, apart from " + counted(minor.size(), "minor point") + ".";
}

std::string describe(const DeviceReport& device) {
  return device.name + ", " +
         counted(device.compute_units, device.is_gpu ? "multiprocessor" : "thread") +
         (device.limits ? ", measured bandwidth " + scaled(device.limits->bytes_per_second, "B/s")
                        : ", whose bandwidth could not be measured");
}

std::string describe(const Achievement& achievement) {
  constexpr std::size_t most_lines = 4;
  std::vector<std::string> lines = achievement.lines;
  if (lines.size() > most_lines) {
    lines.resize(most_lines);
    lines.emplace_back("...");
  }
  return achievement.text + (lines.empty() ? "" : " (" + joined(lines, ", ") + ")");
}

std::string launch_summary(const KernelReport& kernel) {
  const Cost& launches = kernel.launches();
  std::string text = counted(launches.count, "launch", "launches");
  const double items = double(launches.amount) / double(launches.count);
  const bool varies = kernel.main.items_each > 1.1 * items;
  if (launches.timed > 0)
    text += (varies ? ", the largest of " : " of ") +
            counted(std::llround(kernel.main.items_each), "work-item") +
            (launches.count > 1 ? ", " + time_text(kernel.main.seconds_each) + " each" : "");
  if (launches.timed + launches.unfinished < launches.count)
    text += " (estimated from " + number(launches.timed) + ")";
  if (launches.unfinished > 0) text += "; " + number(launches.unfinished) + " not seen to finish";
  return text;
}

std::string memory_summary(const KernelReport& kernel) {
  if (!kernel.bytes_each) return kernel.survey ? "its data decides how many bytes it needs" : "";
  std::string text = "needs an estimated " + bytes_text(*kernel.bytes_each) + " a launch";
  if (!kernel.bandwidth_share) return text;
  text += ": " + scaled(*kernel.bytes_each / kernel.main.seconds_each, "B/s") + ", ";
  if (*kernel.bandwidth_share <= 1)
    return text + percent(*kernel.bandwidth_share) + " of the bandwidth" +
           (kernel.is_bound_by_arithmetic ? ", being mostly arithmetic" : "");
  return text + (kernel.fits_in_cache ? "over 100% of the bandwidth, from the cache"
                                      : "100% of the bandwidth");
}

std::string title_of(const Finding& finding) {
  return finding.lines[0].line + ": " + finding.headline;
}

std::string other_places(const Finding& finding) {
  std::vector<std::string> parts, others;
  if (!finding.lines[0].called_from.empty())
    parts.push_back("called from " + finding.lines[0].called_from);
  for (std::size_t i = 1; i < finding.lines.size(); ++i) others.push_back(finding.lines[i].line);
  if (!others.empty()) parts.push_back("also " + joined(others, ", "));
  return parts.empty() ? "" : " (" + joined(parts, "; ") + ")";
}

Heading heading_of(Activity activity) {
  switch (activity) {
  case Activity::kernel: return Heading::kernels;
  case Activity::preparation:
  case Activity::compilation: return Heading::compilation;
  case Activity::shared_fault:
  case Activity::shared_upload: return Heading::shared_memory;
  case Activity::conversion:
  case Activity::reconversion: return Heading::layout;
  default: return Heading::transfers;
  }
}

std::string name_of(Heading heading) {
  constexpr std::array names = {"Kernels", "Compilation", "Transfers", "Shared memory", "Layout"};
  return names[static_cast<std::size_t>(heading)];
}

std::string name_of(Activity activity) {
  constexpr std::array<const char*, record::activity_count> names = {"kernel",
                                                                     "preparation",
                                                                     "compilation",
                                                                     "copy to device",
                                                                     "copy to host",
                                                                     "copy within",
                                                                     "fill",
                                                                     "buffer to device",
                                                                     "buffer to host",
                                                                     "shared memory fault",
                                                                     "shared memory upload",
                                                                     "layout conversion",
                                                                     "layout conversion back"};
  return names[static_cast<std::size_t>(activity)];
}

std::vector<Row> time_rows(const Report& report) {
  using enum Activity;
  const Costs& costs = report.costs;
  std::vector<Row> rows;
  std::vector<std::string> parts;
  const auto end_row = [&](Heading heading) {
    double seconds = 0;
    for (std::size_t index = 0; index < record::activity_count; ++index)
      if (heading_of(Activity(index)) == heading) seconds += costs[Activity(index)].seconds;
    if (!parts.empty()) rows.push_back({heading, seconds, joined(parts, ", ")});
    parts.clear();
  };

  if (!report.kernels.empty())
    parts.push_back(counted(costs[kernel].count, "launch", "launches") + " of " +
                    counted(report.kernels.size(), "kernel"));
  end_row(Heading::kernels);
  if (costs[compilation].count > 0)
    parts.push_back(counted(costs[compilation].count, "variant") + " compiled");
  if (report.variants > costs[compilation].count)
    parts.push_back(counted(report.variants - costs[compilation].count, "variant") +
                    " from the kernel cache");
  end_row(Heading::compilation);
  add_moves(parts, costs[copy_in] + costs[buffer_in], "copy", "copies", " to the device");
  add_moves(parts, costs[copy_out] + costs[buffer_out], "copy", "copies", " to the host");
  add_moves(parts, costs[copy_within], "other copy", "other copies");
  add_moves(parts, costs[fill], "fill", "fills");
  end_row(Heading::transfers);
  add_moves(parts, costs[shared_fault], "page fault", "page faults", " of the host");
  add_moves(parts, costs[shared_upload], "upload", "uploads");
  end_row(Heading::shared_memory);
  add_moves(parts, costs[conversion], "conversion", "conversions", " of structs to columns");
  add_moves(parts, costs[reconversion], "conversion", "conversions", " back");
  end_row(Heading::layout);
  return rows;
}

} // namespace cliffless::explain
