// All that a report says, in whichever format.
#pragma once

#include "tools/child_process.hpp"
#include "tools/explain/peak_rates.hpp"
#include "tools/explain/records.hpp"

#include <iosfwd>

namespace cliffless::explain {

struct Finding {
  std::string kind; ///< For scripts: "gather". docs/guide/performance.md lists them.
  std::string headline, detail, remedy;
  std::vector<SourceLine> lines{}; ///< At least one.
  bool is_minor = false;           ///< It is there, but cost little in this run.
};

/// What the compiler or the runtime did for a kernel.
struct Optimization {
  std::string text;
  std::vector<std::string> lines;
};

struct DeviceReport : DeviceRecord {
  std::optional<PeakRates> peak;
};

/// The launches of one kernel on one device, by all processes.
struct KernelReport {
  std::string name; ///< Its title and its place.
  std::size_t device = 0;
  std::size_t variants = 0;
  Costs costs;
  std::uint64_t awaited = 0;
  std::vector<HostAccessorRecord> host_accessors; ///< Each line once.
  std::string unfused; ///< Why it is not fused with the kernel before it. It may be empty.
  bool was_launched_last = false;
  /// The variant that ran the most work-items. What follows describes its largest launches.
  VariantRecord main;
  std::optional<Survey> survey;
  std::optional<double> bytes_each, operations_each, bandwidth_share;
  bool fits_in_cache = false;
  bool is_bound_by_arithmetic = false; ///< It lies under the flat part of the roofline.

  std::vector<Optimization> optimizations;
  std::vector<Finding> findings;
  /// How far it is from the device's limits, where no finding explains that.
  std::optional<Finding> shortfall;

  const Cost& launches() const { return costs[Activity::kernel]; }
};

struct Run {
  std::vector<std::string> command;
  ExitStatus status;
  double seconds = 0;
};

struct Report {
  Run run;
  std::size_t processes = 0;
  std::vector<DeviceReport> devices{};
  std::vector<KernelReport> kernels{}; ///< The costliest first.
  Costs costs;
  std::size_t variants = 0;
  std::vector<std::string> notes;
  std::vector<SpanRecord> spans; ///< Their `variant` is an index of `kernels`.
  std::uint64_t dropped_spans = 0;

  /// The part of all kernels' time that a kernel takes.
  double share_of(const KernelReport& kernel) const {
    const double all = costs[Activity::kernel].seconds;
    return all > 0 ? kernel.launches().seconds / all : 0;
  }
};

/// Merges the records by kernel. The result has no findings yet.
Report merge_records(Run run, Records records);
/// Measures the devices, surveys the kernels, and adds the findings.
void analyse(Report& report);

/// Whether a kernel takes enough time for anybody to care.
bool is_significant(const Report& report, const KernelReport& kernel);
/// The costliest first.
std::vector<Finding> collect_findings(const Report& report, const KernelReport& kernel);
std::optional<Finding> shortfall_of(const Report& report, const KernelReport& kernel);

void write_text(const Report& report, std::ostream& out);
void write_html(const Report& report, std::ostream& out);
void write_json(const Report& report, std::ostream& out);
/// In the Trace Event Format, which Perfetto reads.
void write_trace(const Report& report, std::ostream& out);

} // namespace cliffless::explain
