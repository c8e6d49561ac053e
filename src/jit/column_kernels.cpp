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

constexpr std::size_t most_studies = 16, most_images = 64;

struct Studies {
  std::list<RecordStudy> all;
  double benefit = 0;
  bool has_failed = false;
};

} // namespace

bool may_change_layouts() {
  static const bool may = !PassSet::parse(settings().disabled_passes).contains(Pass::layout);
  return may;
}

const RecordStudy* study_of(KernelImage& image, const TargetDescription& target,
                            std::span<const std::byte> closure, const Geometry& geometry,
                            double benefit) {
  const PreparedKernel& kernel = prepared_kernel_of(image);
  static auto& all =
      *new OnceMap<std::pair<const PreparedKernel*, const TargetDescription*>, Studies>;
  const auto [studies, lock] = all.lock({&kernel, &target});
  for (const RecordStudy& study : studies.all)
    if (study.premises.hold_for(closure, geometry)) return &study;
  studies.benefit += benefit;
  if (studies.benefit < 1 || studies.has_failed || studies.all.size() == most_studies)
    return nullptr;
  studies.benefit = 0;
  try {
    return &studies.all.emplace_back(study_records(kernel, closure, geometry, target));
  } catch (const Error&) {
    studies.has_failed = true;
    return nullptr;
  }
}

KernelImage& image_with_columns(const KernelImage& image, const RecordStudy& study,
                                std::span<const ColumnMap> maps) {
  KernelImage& derived = derived_image(image, Derivation::columns, encode(&study, maps), [&] {
    static auto& counts = *new OnceMap<const RecordStudy*, std::size_t>;
    if (counts.lock(&study).first++ >= most_images)
      throw Error(Error::Kind::build, std::string("kernel ") + image.name + " has met " +
                                          std::to_string(most_images) + " layouts already");
    return with_columns(study, maps);
  });
  record::note_made_kernel(derived, &image);
  return derived;
}

KernelImage& conversion_image(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns) {
  KernelImage blank{};
  blank.name = direction == Conversion::to_columns ? "to-columns" : "to-records";
  KernelImage& derived =
      derived_image(blank, Derivation::conversion, encode(direction, record, alignment, columns),
                    [&] { return conversion_kernel(direction, record, alignment, columns); });
  record::note_made_kernel(derived, nullptr);
  return derived;
}

} // namespace cliffless
