#include "jit/column_kernels.hpp"

#include "jit/encoding.hpp"
#include "jit/jit.hpp"
#include "record/recorder.hpp"
#include "support/error.hpp"
#include "support/settings.hpp"

#include <llvm/Support/xxhash.h>

#include <list>
#include <map>
#include <mutex>

namespace cliffless {
namespace {

constexpr std::size_t most_studies = 16, most_images = 64;

/// A kernel that the runtime has made. It stays where it is.
class MadeImage {
public:
  MadeImage(std::string bitcode, const KernelImage& model)
      : bitcode_(std::move(bitcode)), name_(model.name), title_(model.title),
        sources_(model.sources) {
    image.bitcode = reinterpret_cast<const unsigned char*>(bitcode_.data());
    image.bitcode_size = bitcode_.size();
    const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({image.bitcode, bitcode_.size()});
    // Two kernels may become the same on columns, and must still be told apart in a report.
    image.hash[0] = hash.low64 ^ model.hash[0];
    image.hash[1] = hash.high64 ^ model.hash[1];
    image.name = name_.c_str();
    image.title = title_.c_str();
    image.sources = sources_.c_str();
    record::note_made_kernel(image, model.bitcode ? &model : nullptr);
  }
  MadeImage(const MadeImage&) = delete;

  KernelImage image{};

private:
  const std::string bitcode_, name_, title_, sources_;
};

/// Values that are made on first use and never destroyed, each with a lock of its own.
template <typename Key, typename Value> class Shelf {
public:
  static std::pair<Value&, std::unique_lock<std::mutex>> open(const Key& key) {
    static auto* const shelf = new Shelf;
    std::unique_lock lock(shelf->mutex_);
    auto& [value, mutex] = shelf->entries_[key];
    lock.unlock();
    return {value, std::unique_lock(mutex)};
  }

private:
  std::mutex mutex_;
  std::map<Key, std::pair<Value, std::mutex>> entries_;
};

struct Studies {
  std::list<RecordStudy> all;
  double stakes = 0;
  bool has_failed = false;
};

} // namespace

bool may_change_layouts() {
  static const bool may = !PassSet::parse(settings().disabled_passes).contains(Pass::layout);
  return may;
}

const RecordStudy* study_of(KernelImage& image, const TargetDescription& target,
                            std::span<const std::byte> closure, const Geometry& geometry,
                            double stakes) {
  const PreparedKernel& kernel = prepared_kernel_of(image);
  const auto [studies, lock] =
      Shelf<std::pair<const PreparedKernel*, const TargetDescription*>, Studies>::open(
          {&kernel, &target});
  for (const RecordStudy& study : studies.all)
    if (study.premises.hold_for(closure, geometry)) return &study;
  studies.stakes += stakes;
  if (studies.stakes < 1 || studies.has_failed || studies.all.size() == most_studies)
    return nullptr;
  studies.stakes = 0;
  try {
    return &studies.all.emplace_back(study_records(kernel, closure, geometry, target));
  } catch (const Error&) {
    studies.has_failed = true;
    return nullptr;
  }
}

KernelImage& image_with_columns(const KernelImage& image, const RecordStudy& study,
                                std::span<const ColumnMap> maps) {
  using Images = std::list<std::pair<std::vector<ColumnMap>, MadeImage>>;
  const auto [images, lock] = Shelf<const RecordStudy*, Images>::open(&study);
  for (auto& [known, made] : images)
    if (std::ranges::equal(known, maps)) return made.image;
  if (images.size() == most_images)
    throw Error(Error::Kind::build, std::string("kernel ") + image.name + " has met " +
                                        std::to_string(most_images) + " layouts already");
  return images
      .emplace_back(std::piecewise_construct, std::forward_as_tuple(maps.begin(), maps.end()),
                    std::forward_as_tuple(with_columns(study, maps), image))
      .second.image;
}

KernelImage& conversion_image(Conversion direction, std::uint32_t record, std::uint32_t alignment,
                              std::span<const Column> columns) {
  const auto [made, lock] = Shelf<std::string, std::optional<MadeImage>>::open(
      encode(direction, record, alignment, columns));
  if (!made) {
    KernelImage model{};
    model.name = direction == Conversion::to_columns ? "to-columns" : "to-records";
    made.emplace(conversion_kernel(direction, record, alignment, columns), model);
  }
  return made->image;
}

} // namespace cliffless
