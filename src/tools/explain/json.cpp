// The formats for other programs. docs/guide/performance.md describes them.
#include "tools/explain/phrases.hpp"

#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_os_ostream.h>

#include <algorithm>

namespace cliffless::explain {
namespace {

using llvm::json::OStream;
using llvm::json::Value;

/// Rises when a field goes away or changes its meaning.
constexpr int format_version = 1;

Value text(const std::string& bytes) {
  return llvm::json::isUTF8(bytes) ? bytes : llvm::json::fixUTF8(bytes);
}

template <typename Range, typename Write>
void objects(OStream& json, const char* key, const Range& range, Write write) {
  json.attributeArray(key, [&] {
    for (const auto& element : range) json.object([&] { write(element); });
  });
}

void texts(OStream& json, const char* key, const std::vector<std::string>& all) {
  json.attributeArray(key, [&] {
    for (const std::string& one : all) json.value(text(one));
  });
}

void write_finding(OStream& json, const Finding& finding) {
  json.attribute("kind", finding.kind);
  json.attribute("minor", finding.is_minor);
  json.attribute("location", text(finding.lines[0].line));
  const std::string& caller = finding.lines[0].called_from;
  json.attribute("called_from", caller.empty() ? nullptr : text(caller));
  json.attributeArray("other_locations", [&] {
    for (const SourceLine& other : std::span(finding.lines).subspan(1))
      json.value(text(other.line));
  });
  json.attribute("message", text(finding.headline + ": " + finding.detail));
  json.attribute("remedy", text(finding.remedy));
}

void write_kernel(OStream& json, const KernelReport& kernel) {
  const Cost& launches = kernel.launches();
  json.attribute("name", text(kernel.main.title.empty() ? kernel.main.place : kernel.main.title));
  json.attribute("location", text(kernel.main.place));
  json.attribute("device", kernel.device);
  json.attribute("variants", kernel.variants);
  json.attribute("launches", launches.count);
  json.attribute("timed_launches", launches.timed);
  json.attribute("unfinished_launches", launches.unfinished);
  json.attribute("awaited_launches", kernel.awaited);
  json.attribute("seconds", launches.seconds);
  json.attribute("work_items_per_launch", kernel.main.items_each);
  json.attribute("seconds_per_launch", kernel.main.seconds_each);
  json.attribute("estimated_bytes_per_launch", kernel.bytes_each);
  json.attribute("estimated_operations_per_launch", kernel.operations_each);
  json.attribute("estimated_bandwidth_share", kernel.bandwidth_share);
  objects(json, "optimizations", kernel.optimizations, [&](const Optimization& optimization) {
    json.attribute("message", text(optimization.text));
    texts(json, "locations", optimization.lines);
  });
  json.attribute("not_fused",
                 kernel.unfused.empty() ? llvm::json::Value(nullptr) : text(kernel.unfused));
  objects(json, "findings", kernel.findings,
          [&](const Finding& finding) { write_finding(json, finding); });
  if (kernel.shortfall)
    json.attributeObject("shortfall", [&] { write_finding(json, *kernel.shortfall); });
  else
    json.attribute("shortfall", nullptr);
}

void write_activities(OStream& json, const Costs& costs) {
  for (std::size_t index = 0; index < record::activity_count; ++index) {
    const auto activity = static_cast<Activity>(index);
    std::string key = name_of(activity);
    std::ranges::replace(key, ' ', '_');
    json.attributeObject(key, [&] {
      json.attribute("count", costs[activity].count);
      json.attribute("seconds", costs[activity].seconds);
      if (category_of(activity) > Category::compilation)
        json.attribute("bytes", costs[activity].amount);
    });
  }
}

void write_track_name(OStream& json, const char* of, std::uint32_t process, std::size_t track,
                      const std::string& name) {
  json.object([&] {
    json.attribute("ph", "M");
    json.attribute("name", of);
    json.attribute("pid", process);
    json.attribute("tid", track);
    json.attributeObject("args", [&] { json.attribute("name", text(name)); });
  });
}

void write_event(OStream& json, const Report& report, const SpanRecord& span, std::size_t track) {
  const bool is_kernel = span.activity == Activity::kernel && span.variant;
  json.attribute("ph", "X");
  json.attribute("name",
                 text(is_kernel ? report.kernels[*span.variant].name : name_of(span.activity)));
  json.attribute("cat", name_of(category_of(span.activity)));
  json.attribute("pid", span.process);
  json.attribute("tid", track);
  json.attribute("ts", span.start * 1e6);
  json.attribute("dur", (span.end - span.start) * 1e6);
  json.attributeObject("args", [&] {
    if (span.amount > 0) json.attribute(is_kernel ? "work_items" : "bytes", span.amount);
  });
}

} // namespace

void write_json(const Report& report, std::ostream& out) {
  llvm::raw_os_ostream stream(out);
  OStream json(stream, /*IndentSize=*/2);
  json.object([&] {
    const ExitStatus& status = report.run.status;
    json.attribute("version", format_version);
    texts(json, "command", report.run.command);
    json.attribute("exit_status", status.signal == 0 ? Value(status.code) : nullptr);
    json.attribute("signal", status.signal != 0 ? Value(status.signal) : nullptr);
    json.attribute("seconds", report.run.seconds);
    json.attribute("processes", report.processes);
    json.attribute("summary", text(summary(report)));
    texts(json, "notes", report.notes);
    objects(json, "devices", report.devices, [&](const DeviceReport& device) {
      const std::optional<PeakRates>& peak = device.peak;
      json.attribute("name", text(device.name));
      json.attribute("type", device.is_gpu ? "gpu" : "cpu");
      json.attribute("compute_units", device.compute_units);
      json.attribute("bytes_per_second", peak ? Value(peak->bytes_per_second) : nullptr);
      json.attribute("operations_per_second", peak ? Value(peak->operations_per_second) : nullptr);
    });
    json.attributeObject("activities", [&] { write_activities(json, report.costs); });
    objects(json, "kernels", report.kernels,
            [&](const KernelReport& kernel) { write_kernel(json, kernel); });
  });
  stream << '\n';
}

void write_trace(const Report& report, std::ostream& out) {
  llvm::raw_os_ostream stream(out);
  OStream json(stream);
  std::map<std::uint32_t, std::map<std::pair<bool, std::uint32_t>, std::size_t>> tracks;
  json.object([&] {
    json.attribute("displayTimeUnit", "ms");
    json.attributeArray("traceEvents", [&] {
      for (const SpanRecord& span : report.spans) {
        auto& known = tracks[span.process];
        if (known.empty())
          write_track_name(json, "process_name", span.process, 0, report.run.command[0]);
        const auto [track, is_new] =
            known.try_emplace({span.is_on_host, span.track}, known.size() + 1);
        if (is_new)
          write_track_name(json, "thread_name", span.process, track->second,
                           span.is_on_host ? "Host" : "Queue");
        json.object([&] { write_event(json, report, span, track->second); });
      }
    });
  });
  stream << '\n';
}

} // namespace cliffless::explain
