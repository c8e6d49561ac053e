#include "tools/explain/phrases.hpp"

#include <llvm/ADT/SmallVectorExtras.h>

#include <cmath>
#include <set>

namespace cliffless::explain {
namespace {

/// In the order of Activity.
constexpr std::pair<const char*, Category> activities[] = {
    {"kernel", Category::kernels},
    {"preparation", Category::compilation},
    {"compilation", Category::compilation},
    {"copy to device", Category::transfers},
    {"copy to host", Category::transfers},
    {"copy within", Category::transfers},
    {"fill", Category::transfers},
    {"buffer to device", Category::transfers},
    {"buffer to host", Category::transfers},
    {"shared memory fault", Category::shared_memory},
    {"shared memory upload", Category::shared_memory},
    {"layout conversion", Category::layout},
    {"layout conversion back", Category::layout},
};
static_assert(std::size(activities) == record::activity_count);

/// Adds "2 copies to the device (1 MB)" if there were any.
void add_transfers(std::vector<std::string>& parts, const Cost& cost, const std::string& one,
                   const std::string& many, const std::string& where = {}) {
  if (cost.count > 0)
    parts.push_back(counted(cost.count, one, many) + where + " (" +
                    bytes_text(double(cost.amount)) + ")");
}

} // namespace

std::string describe_exit(const Report& report) {
  std::string text = report.run.status.description() + " after " + time_text(report.run.seconds);
  if (report.processes > 1) text += ", with " + counted(report.processes, "process", "processes");
  return text;
}

std::string summary(const Report& report) {
  if (report.processes == 0)
    return "It was not built with Cliffless, and ran no program that was, so there is nothing to "
           "explain. Compile it with cliffless++.";
  if (report.kernels.empty()) return "It launched no kernel.";
  std::set<std::string> major, minor;
  std::string first, crash_site;
  for (const KernelReport& kernel : report.kernels) {
    for (const Finding& finding : kernel.findings) {
      (finding.is_minor ? minor : major).insert(title_of(finding));
      if (first.empty() && !finding.is_minor) first = title_of(finding);
    }
    if (report.run.status.signal != 0 && kernel.was_launched_last)
      crash_site = "The last kernel that it launched was " + kernel.name + ". ";
  }
  if (!major.empty())
    return crash_site + counted(major.size(), "thing") + " to fix" +
           (major.size() > 1 ? ". Start with " : ": ") + first + ".";
  if (std::ranges::none_of(report.kernels,
                           [](const KernelReport& kernel) { return kernel.survey.has_value(); }))
    return crash_site + "No kernel could be examined.";
  for (const KernelReport& kernel : report.kernels)
    if (kernel.shortfall)
      return crash_site + "No known fault, but see " + title_of(*kernel.shortfall) + ".";
  if (!crash_site.empty()) return crash_site + "Nothing that ran was needlessly slow.";
  return minor.empty() ? "Nothing to fix."
                       : "Nothing to fix, apart from " + counted(minor.size(), "minor point") + ".";
}

std::string describe(const DeviceReport& device) {
  return device.name + ", " +
         counted(device.compute_units, device.is_gpu ? "multiprocessor" : "thread") +
         (device.peak ? ", measured bandwidth " + scaled(device.peak->bytes_per_second, "B/s")
                      : ", whose bandwidth could not be measured");
}

std::string describe(const std::vector<Optimization>& optimizations) {
  constexpr std::size_t max_lines = 4;
  const auto with_lines = [](Optimization one) {
    if (one.lines.size() > max_lines) {
      one.lines.resize(max_lines);
      one.lines.emplace_back("...");
    }
    return one.text + (one.lines.empty() ? "" : " (" + llvm::join(one.lines, ", ") + ")");
  };
  return llvm::join(llvm::map_to_vector(optimizations, with_lines), "; ");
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

std::string other_locations(const Finding& finding) {
  std::vector<std::string> parts, others;
  if (!finding.lines[0].called_from.empty())
    parts.push_back("called from " + finding.lines[0].called_from);
  for (std::size_t i = 1; i < finding.lines.size(); ++i) others.push_back(finding.lines[i].line);
  if (!others.empty()) parts.push_back("also " + llvm::join(others, ", "));
  return parts.empty() ? "" : " (" + llvm::join(parts, "; ") + ")";
}

std::string explanation_of(const Finding& finding) {
  return finding.detail + other_locations(finding) +
         (finding.is_minor ? ". It cost little in this run." : ".");
}

Category category_of(Activity activity) { return activities[std::size_t(activity)].second; }
std::string name_of(Activity activity) { return activities[std::size_t(activity)].first; }

std::string name_of(Category category) {
  constexpr std::array names = {"Kernels", "Compilation", "Transfers", "Shared memory", "Layout"};
  return names[static_cast<std::size_t>(category)];
}

std::vector<TimeRow> time_rows(const Report& report) {
  using enum Activity;
  const Costs& costs = report.costs;
  std::vector<TimeRow> rows;
  std::vector<std::string> parts;
  const auto end_row = [&](Category category) {
    double seconds = 0;
    for (std::size_t index = 0; index < record::activity_count; ++index)
      if (category_of(Activity(index)) == category) seconds += costs[Activity(index)].seconds;
    if (!parts.empty()) rows.push_back({category, seconds, llvm::join(parts, ", ")});
    parts.clear();
  };

  if (!report.kernels.empty())
    parts.push_back(counted(costs[kernel].count, "launch", "launches") + " of " +
                    counted(report.kernels.size(), "kernel"));
  end_row(Category::kernels);
  if (costs[compilation].count > 0)
    parts.push_back(counted(costs[compilation].count, "variant") + " compiled");
  if (report.variants > costs[compilation].count)
    parts.push_back(counted(report.variants - costs[compilation].count, "variant") +
                    " from the kernel cache");
  end_row(Category::compilation);
  add_transfers(parts, costs[copy_in] + costs[buffer_in], "copy", "copies", " to the device");
  add_transfers(parts, costs[copy_out] + costs[buffer_out], "copy", "copies", " to the host");
  add_transfers(parts, costs[copy_within], "other copy", "other copies");
  add_transfers(parts, costs[fill], "fill", "fills");
  end_row(Category::transfers);
  add_transfers(parts, costs[shared_fault], "page fault", "page faults", " of the host");
  add_transfers(parts, costs[shared_upload], "upload", "uploads");
  end_row(Category::shared_memory);
  add_transfers(parts, costs[conversion], "conversion", "conversions", " of structs to columns");
  add_transfers(parts, costs[reconversion], "conversion", "conversions", " back");
  end_row(Category::layout);
  return rows;
}

} // namespace cliffless::explain
