// Analyses of how kernels use records, and the kernels that follow from them. Everything is
// thread-safe, and what it returns lives as long as the process.
#pragma once

#include "compiler/interface/records.hpp"
#include "devices/device.hpp"

namespace cliffless {

/// False if a setting switches the layout pass off.
bool may_change_layouts();

/// An analysis that holds for this launch, or null. It takes milliseconds, so a kernel gets a few
/// at most, and none until the `benefit` of its launches adds up to 1.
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
