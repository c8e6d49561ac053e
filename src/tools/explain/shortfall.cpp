// Says so when a kernel without a finding is still far from both limits of its device.
#include "tools/explain/format.hpp"
#include "tools/explain/report.hpp"

namespace cliffless::explain {
namespace {

constexpr double far_from_bandwidth = 0.3, far_from_arithmetic = 0.15;
/// A shorter launch is mostly its start and its end.
constexpr double shortest_launch = 100e-6;

struct Cause {
  const char *what, *remedy;
};

Cause describe(Hotspot::Kind kind) {
  using enum Hotspot::Kind;
  switch (kind) {
  case untiled:
    return {"its loops, which are only tiled once it has run for longer",
            "Nothing, if it is launched often in earnest. CLIFFLESS_PASSES=eager tiles at once."};
  case math:
    return {"math functions",
            "Call them once for values that repeat, or use those of sycl::native."};
  case divisions:
    return {"divisions and square roots",
            "Multiply by a reciprocal that is computed once, or use sycl::rsqrt."};
  case atomics: return {"atomic operations", "Combine values within a work-item or a group first."};
  case cooperation:
    return {"barriers and shuffles", "Give each work-item more to do between them."};
  case accesses:
    return {"loads and stores of data that it has had before",
            "Let each work-item keep what it uses again in variables, or compute several results."};
  case branches:
    return {"branches on which neighbouring work-items differ",
            "Order the work so that neighbours take the same way."};
  case doubles:
    return {"arithmetic on doubles, while the peak is that of floats",
            "Use float where its precision is enough."};
  case integers:
    return {"arithmetic on integers, while the peak is that of floats",
            "Use 32-bit integers where they are enough."};
  case indices: return {"the computation of indices", "Compute an index once, and step from it."};
  case latency:
    return {"operations that each wait for the one before",
            "Launch more work-items, or give each several independent sums."};
  }
  return {};
}

} // namespace

std::optional<Finding> shortfall_of(const Report& report, const KernelReport& kernel) {
  const std::optional<PeakRates>& peak = report.devices[kernel.device].peak;
  const double seconds = kernel.main.seconds_each;
  if (!peak || !kernel.bandwidth_share || !kernel.operations_each || seconds < shortest_launch ||
      !is_significant(report, kernel) || !std::ranges::all_of(kernel.findings, &Finding::is_minor))
    return std::nullopt;
  const double arithmetic_share = *kernel.operations_each / seconds / peak->operations_per_second;
  if (*kernel.bandwidth_share >= far_from_bandwidth || arithmetic_share >= far_from_arithmetic)
    return std::nullopt;

  const Hotspot& hotspot = kernel.survey->hotspot;
  const Cause cause = describe(hotspot.kind);
  return Finding{"far-from-peak",
                 "far from both limits of the device",
                 "it reaches " + percent(*kernel.bandwidth_share) + " of the bandwidth and " +
                     percent(arithmetic_share) + " of the arithmetic peak. An estimated " +
                     percent(hotspot.share) + " of its time goes into " + cause.what,
                 cause.remedy,
                 {hotspot.line.line.empty() ? SourceLine{kernel.main.place, ""} : hotspot.line}};
}

} // namespace cliffless::explain
