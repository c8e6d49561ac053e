// Analyses of how kernels use records, and the kernels that follow from them. Everything is
// thread-safe, and what it returns lives as long as the process.
#pragma once

#include "compiler/interface/records.hpp"
#include "devices/device.hpp"

#include <algorithm>

namespace cliffless {

/// False if a setting switches the layout pass off.
bool may_change_layouts();

/// When a kernel has earned another analysis: once the benefits of its launches add up to 1. After
/// each analysis that has found no fields, a benefit below 1 counts for an eighth as much.
class AnalysisSchedule {
public:
  bool is_due_after(double benefit) {
    sum_ += benefit < 1 ? benefit * weight_ : benefit;
    return sum_ >= 1;
  }

  void note(const RecordAnalysis& analysis) {
    const auto has_fields = [](const RecordUse& use) {
      return use.obstacle.empty() && !use.accesses.empty() &&
             use.accesses.front().size < use.stride;
    };
    sum_ = 0;
    weight_ = std::ranges::any_of(analysis.uses, has_fields) ? 1 : weight_ / 8;
  }

private:
  double sum_ = 0, weight_ = 1;
};

/// An analysis that holds for this launch, or null. It takes milliseconds, so a kernel gets a few
/// at most, as its AnalysisSchedule has it.
const RecordAnalysis* record_analysis_of(KernelImage& image, const TargetDescription& target,
                                         std::span<const std::byte> closure,
                                         const Geometry& geometry, double benefit);

/// The kernel of with_columns(). Throws if the analysis has had too many.
KernelImage& image_with_columns(const KernelImage& image, const RecordAnalysis& analysis,
                                std::span<const ColumnMap> maps);

/// The kernel of conversion_kernel().
KernelImage& conversion_image(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns);

} // namespace cliffless
