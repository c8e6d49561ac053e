#include "jit/inspect.hpp"
#include "tools/explain/format.hpp"
#include "tools/explain/report.hpp"

#include <algorithm>
#include <cstdlib>

namespace cliffless::explain {
namespace {

/// Each takes some tens of milliseconds.
constexpr std::size_t max_surveys = 200;

/// The microbenchmarks run in this process, as the program's kernels did but with nothing switched
/// off.
void measure_devices(std::vector<DeviceReport>& devices) {
  for (const char* name :
       {"CLIFFLESS_DEVICE", "CLIFFLESS_DISABLE", "CLIFFLESS_DUMP", "CLIFFLESS_DEBUG"})
    unsetenv(name);
  if (std::ranges::none_of(devices, &DeviceRecord::is_gpu)) setenv("CLIFFLESS_DEVICE", "cpu", 1);
  for (const DeviceReport& device : devices)
    if (!device.is_gpu)
      setenv("CLIFFLESS_THREADS", std::to_string(device.compute_units).c_str(), 1);
  for (DeviceReport& device : devices)
    device.peak = measure_peak_rates(device.name, device.cache_bytes);
}

void add_note(Report& report, const std::string& note) {
  if (std::ranges::count(report.notes, note) == 0) report.notes.insert(report.notes.begin(), note);
}

void add_rates(KernelReport& kernel, const DeviceReport& device) {
  const Survey& survey = *kernel.survey;
  const auto& [x, y, z] = kernel.main.sample.geometry.global;
  if (x * y * z == 0) return;
  const double scale = kernel.main.items_each > 0 ? kernel.main.items_each / double(x * y * z) : 1;
  if (survey.needed_bytes) kernel.bytes_each = *survey.needed_bytes * scale;
  // Moving a value is an operation too, or a copy would have no place under a roofline.
  if (survey.operations)
    kernel.operations_each = std::max(*survey.operations, double(x * y * z)) * scale;
  kernel.fits_in_cache = survey.touched_bytes * scale <= double(device.cache_bytes);
  if (!kernel.bytes_each || !device.peak || kernel.main.seconds_each == 0) return;
  const double min_seconds = *kernel.bytes_each / device.peak->bytes_per_second;
  kernel.bandwidth_share = min_seconds / kernel.main.seconds_each;
  kernel.is_bound_by_arithmetic =
      kernel.operations_each > min_seconds * device.peak->operations_per_second;
}

std::vector<Optimization> optimizations_of(const KernelReport& kernel) {
  std::vector<Optimization> all;
  if (kernel.main.is_on_columns)
    all.push_back({"the fields that it uses of an array of structs are kept as columns", {}});
  for (const Remark& remark : kernel.survey->remarks) {
    if (!remark.applied) continue;
    auto known = std::ranges::find(all, remark.message, &Optimization::text);
    if (known == all.end()) known = all.insert(known, {remark.message, {}});
    if (!remark.location.empty()) known->lines.push_back(remark.location);
  }
  const auto is_resident = [](const SampleLaunch::Array& array) {
    return array.is_shared && !array.is_remote;
  };
  if (kernel.main.device.is_gpu && std::ranges::any_of(kernel.main.sample.arrays, is_resident))
    all.push_back({"its shared memory is kept in the device's own memory", {}});
  return all;
}

/// One line of a template makes many kernels. Each is named after the line that most of the others
/// lack.
void disambiguate_names(std::vector<KernelReport>& kernels) {
  std::map<std::string, unsigned> name_counts;
  std::map<std::pair<std::string, std::string>, unsigned> users;
  for (const KernelReport& kernel : kernels) {
    if (!kernel.survey) continue;
    ++name_counts[kernel.name];
    for (const auto& [line, share] : kernel.survey->line_shares) ++users[{kernel.name, line}];
  }
  for (KernelReport& kernel : kernels) {
    if (!kernel.survey) continue;
    std::tuple<unsigned, double, std::string> best;
    for (const auto& [line, share] : kernel.survey->line_shares)
      best = std::max(best, {name_counts[kernel.name] - users[{kernel.name, line}], share, line});
    if (const auto& [lacking, share, line] = best; lacking > 0) kernel.name += ", with " + line;
  }
}

} // namespace

void analyse(Report& report) {
  measure_devices(report.devices);
  std::size_t surveys = 0;
  for (KernelReport& kernel : report.kernels) {
    const DeviceReport& device = report.devices[kernel.device];
    // A GPU's driver has said what spills there.
    const bool may_spill = !device.is_gpu && is_significant(report, kernel);
    try {
      if (++surveys <= max_surveys)
        kernel.survey = inspect_variant(kernel.main.encoded_inputs, kernel.main.sample,
                                        may_spill ? SurveyDepth::complete : SurveyDepth::brief);
    } catch (const std::exception& error) {
      add_note(report, std::string("some kernels could not be examined: ") + error.what());
    }
    if (kernel.survey) {
      add_rates(kernel, device);
      kernel.optimizations = optimizations_of(kernel);
      if (!kernel.survey->disabled_passes.empty())
        add_note(report,
                 "CLIFFLESS_DISABLE switches off " + listed(kernel.survey->disabled_passes));
    }
    kernel.findings = collect_findings(report, kernel);
    kernel.shortfall = shortfall_of(report, kernel);
  }
  disambiguate_names(report.kernels);
}

} // namespace cliffless::explain
