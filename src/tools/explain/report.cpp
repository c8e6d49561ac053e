#include "tools/explain/report.hpp"

#include "jit/inspect.hpp"
#include "tools/explain/words.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace cliffless::explain {
namespace {

/// Each takes some tens of milliseconds.
constexpr std::size_t most_surveys = 200;

std::size_t index_of(std::vector<DeviceReport>& devices, const DeviceRecord& device) {
  const auto is_same = [&](const DeviceRecord& known) { return known == device; };
  const std::size_t index = std::ranges::find_if(devices, is_same) - devices.begin();
  if (index == devices.size()) devices.push_back({device, std::nullopt});
  return index;
}

void add_variant(KernelReport& kernel, VariantRecord variant) {
  kernel.costs += variant.costs;
  kernel.awaited += variant.awaited;
  kernel.was_launched_last |= variant.was_launched_last;
  // The launches before a conversion to columns were its price, and are not what is left.
  const auto items = [](const VariantRecord& of) {
    return double(of.costs[Activity::kernel].amount) * (of.is_on_columns ? 8 : 1);
  };
  if (kernel.variants++ == 0 || items(variant) >= items(kernel.main))
    kernel.main = std::move(variant);
}

/// The probes run in this process, as the program's kernels did but with nothing switched off.
void measure_devices(std::vector<DeviceReport>& devices) {
  unsetenv("CLIFFLESS_DEVICE");
  unsetenv("CLIFFLESS_DISABLE");
  unsetenv("CLIFFLESS_DUMP");
  unsetenv("CLIFFLESS_DEBUG");
  if (std::ranges::none_of(devices, &DeviceRecord::is_gpu)) setenv("CLIFFLESS_DEVICE", "cpu", 1);
  for (const DeviceReport& device : devices)
    if (!device.is_gpu)
      setenv("CLIFFLESS_THREADS", std::to_string(device.compute_units).c_str(), 1);
  for (DeviceReport& device : devices)
    device.limits = measure_limits(device.name, device.cache_bytes);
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
  if (!kernel.bytes_each || !device.limits || kernel.main.seconds_each == 0) return;
  const double least_seconds = *kernel.bytes_each / device.limits->bytes_per_second;
  kernel.bandwidth_share = least_seconds / kernel.main.seconds_each;
  kernel.is_bound_by_arithmetic =
      kernel.operations_each > least_seconds * device.limits->operations_per_second;
}

std::vector<Achievement> achievements_of(const KernelReport& kernel) {
  std::vector<Achievement> all;
  if (kernel.main.is_on_columns)
    all.push_back({"the fields that it uses of an array of structs are kept as columns", {}});
  for (const Remark& remark : kernel.survey->remarks) {
    if (!remark.applied) continue;
    auto known = std::ranges::find(all, remark.message, &Achievement::text);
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
void tell_namesakes_apart(std::vector<KernelReport>& kernels) {
  std::map<std::string, unsigned> namesakes;
  std::map<std::pair<std::string, std::string>, unsigned> users;
  for (const KernelReport& kernel : kernels) {
    if (!kernel.survey) continue;
    ++namesakes[kernel.name];
    for (const auto& [line, share] : kernel.survey->line_shares) ++users[{kernel.name, line}];
  }
  for (KernelReport& kernel : kernels) {
    if (!kernel.survey) continue;
    std::tuple<unsigned, double, std::string> best;
    for (const auto& [line, share] : kernel.survey->line_shares)
      best = std::max(best, {namesakes[kernel.name] - users[{kernel.name, line}], share, line});
    if (const auto& [lacking, share, line] = best; lacking > 0) kernel.name += ", with " + line;
  }
}

} // namespace

double Report::share_of(const KernelReport& kernel) const {
  const double all = costs[Activity::kernel].seconds;
  return all > 0 ? kernel.launches().seconds / all : 0;
}

Report gather(Run run, Records records) {
  Report report{std::move(run),
                records.processes,
                {},
                {},
                records.costs,
                records.variants.size(),
                std::move(records.remarks),
                std::move(records.spans),
                records.dropped_spans};
  std::map<std::tuple<std::array<std::uint64_t, 2>, std::string, std::size_t>, std::size_t> indices;
  std::vector<KernelReport> kernels;
  std::vector<std::size_t> kernel_of_variant;
  for (VariantRecord& variant : records.variants) {
    const std::size_t device = index_of(report.devices, variant.device);
    const std::string name =
        variant.title.empty() ? variant.place : variant.title + " (" + variant.place + ")";
    const auto [entry, is_new] = indices.try_emplace({variant.hash, name, device}, kernels.size());
    if (is_new) {
      kernels.emplace_back().name = name;
      kernels.back().device = device;
    }
    kernel_of_variant.push_back(entry->second);
    add_variant(kernels[entry->second], std::move(variant));
  }

  std::vector<std::size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::pair(-kernels[index].launches().seconds, index);
  });
  std::vector<std::optional<std::size_t>> ranks(kernels.size());
  for (const std::size_t index : order) {
    if (kernels[index].launches().count == 0) continue;
    ranks[index] = report.kernels.size();
    report.kernels.push_back(std::move(kernels[index]));
  }
  for (SpanRecord& span : report.spans)
    if (span.variant) span.variant = ranks[kernel_of_variant[*span.variant]];
  return report;
}

void analyse(Report& report) {
  measure_devices(report.devices);
  std::size_t surveys = 0;
  for (KernelReport& kernel : report.kernels) {
    const DeviceReport& device = report.devices[kernel.device];
    // A GPU's driver has said what spills there.
    const bool may_spill = !device.is_gpu && matters(report, kernel);
    try {
      if (++surveys <= most_surveys)
        kernel.survey = inspect_variant(kernel.main.recipe, kernel.main.sample,
                                        may_spill ? SurveyDepth::complete : SurveyDepth::brief);
    } catch (const std::exception& error) {
      add_note(report, std::string("some kernels could not be examined: ") + error.what());
    }
    if (kernel.survey) {
      add_rates(kernel, device);
      kernel.achievements = achievements_of(kernel);
      if (!kernel.survey->disabled_passes.empty())
        add_note(report,
                 "CLIFFLESS_DISABLE switches off " + listed(kernel.survey->disabled_passes));
    }
    kernel.findings = find_faults(report, kernel);
  }
  tell_namesakes_apart(report.kernels);
}

} // namespace cliffless::explain
