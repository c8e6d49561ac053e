#include "tools/explain/report.hpp"

#include <algorithm>
#include <numeric>

namespace cliffless::explain {
namespace {

std::size_t index_of(std::vector<DeviceReport>& devices, const DeviceRecord& device) {
  const auto is_same = [&](const DeviceRecord& known) { return known == device; };
  const std::size_t index = std::ranges::find_if(devices, is_same) - devices.begin();
  if (index == devices.size()) devices.push_back({device, std::nullopt});
  return index;
}

void add_variant(KernelReport& kernel, VariantRecord variant) {
  kernel.costs += variant.costs;
  kernel.awaited += variant.awaited;
  for (const HostAccessorRecord& more : variant.host_accessors) {
    auto known = std::ranges::find(kernel.host_accessors, more.place, &HostAccessorRecord::place);
    if (known == kernel.host_accessors.end())
      known = kernel.host_accessors.insert(known, {more.place});
    known->writes |= more.writes;
    known->count += more.count;
    known->bytes += more.bytes;
  }
  if (kernel.unfused.empty()) kernel.unfused = variant.unfused;
  kernel.was_launched_last |= variant.was_launched_last;
  // The launches before a conversion to columns say little about the kernel after it.
  const auto items = [](const VariantRecord& of) {
    return double(of.costs[Activity::kernel].amount) * (of.is_on_columns ? 8 : 1);
  };
  if (kernel.variants++ == 0 || items(variant) >= items(kernel.main))
    kernel.main = std::move(variant);
}

} // namespace

Report merge_records(Run run, Records records) {
  Report report{.run = std::move(run),
                .processes = records.processes,
                .costs = records.costs,
                .variants = records.variants.size(),
                .notes = std::move(records.remarks),
                .spans = std::move(records.spans),
                .dropped_spans = records.dropped_spans};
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

} // namespace cliffless::explain
