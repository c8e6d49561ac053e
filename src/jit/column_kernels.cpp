#include "jit/column_kernels.hpp"

#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "jit/jit.hpp"
#include "jit/once_map.hpp"
#include "record/recorder.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

#include <list>

namespace cliffless {
namespace {

constexpr std::size_t most_analyses = 16, most_images = 64;

struct Analyses {
  std::list<RecordAnalysis> all;
  AnalysisSchedule schedule;
  bool has_failed = false;
};

} // namespace

bool may_change_layouts() {
  static const bool may = !PassSet::parse(settings().disabled_passes).contains(Pass::layout);
  return may;
}

const RecordAnalysis* record_analysis_of(KernelImage& image, const TargetDescription& target,
                                         std::span<const std::byte> closure,
                                         const Geometry& geometry, double benefit) {
  const PreparedKernel& kernel = prepared_kernel_of(image);
  static auto& all =
      *new OnceMap<std::pair<const PreparedKernel*, const TargetDescription*>, Analyses>;
  const auto [analyses, lock] = all.lock({&kernel, &target});
  for (const RecordAnalysis& analysis : analyses.all)
    if (analysis.assumptions.hold_for(closure, geometry)) return &analysis;
  if (!analyses.schedule.is_due_after(benefit) || analyses.has_failed ||
      analyses.all.size() == most_analyses)
    return nullptr;
  try {
    analyses.schedule.note(
        analyses.all.emplace_back(analyze_records(kernel, closure, geometry, target)));
    return &analyses.all.back();
  } catch (const Error&) {
    analyses.has_failed = true;
    return nullptr;
  }
}

KernelImage& image_with_columns(const KernelImage& image, const RecordAnalysis& analysis,
                                std::span<const ColumnMap> maps) {
  KernelImage& derived = derived_image(image, Derivation::columns, encode(&analysis, maps), [&] {
    static auto& counts = *new OnceMap<const RecordAnalysis*, std::size_t>;
    if (counts.lock(&analysis).first++ >= most_images)
      throw Error(Error::Kind::build, std::string("kernel ") + image.name + " has met " +
                                          std::to_string(most_images) + " layouts already");
    return with_columns(analysis, maps);
  });
  record::note_generated_kernel(derived, &image, record::Role::on_columns);
  return derived;
}

KernelImage& conversion_image(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns) {
  return generated_image(direction == Conversion::to_columns ? "to-columns" : "to-records",
                         Derivation::conversion, encode(direction, record, alignment, columns),
                         [&] { return conversion_kernel(direction, record, alignment, columns); });
}

} // namespace cliffless
