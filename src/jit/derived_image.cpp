#include "jit/derived_image.hpp"

#include "jit/encoding.hpp"
#include "jit/once_map.hpp"
#include "record/recorder.hpp"
#include "support/kernel_parts.hpp"

#include <llvm/Support/xxhash.h>

namespace cliffless {
namespace {

/// Owns all that its image points to.
class DerivedImage {
public:
  DerivedImage(const KernelImage& original, std::string bitcode)
      : bitcode_(std::move(bitcode)), name_(original.name), title_(original.title),
        sources_(original.sources) {
    image.bitcode = reinterpret_cast<const unsigned char*>(bitcode_.data());
    image.bitcode_size = bitcode_.size();
    // A mere copy shares the original's variants. Two kernels whose code becomes the same must
    // still be told apart in a report.
    const llvm::XXH128_hash_t change = bitcode_ == bitcode_of(original)
                                           ? llvm::XXH128_hash_t{}
                                           : llvm::xxh3_128bits({image.bitcode, bitcode_.size()});
    image.hash[0] = original.hash[0] * (change.low64 | 1) + change.high64;
    image.hash[1] = original.hash[1] * (change.high64 | 1) + change.low64;
    image.name = name_.c_str();
    image.title = title_.c_str();
    image.sources = sources_.c_str();
    std::ranges::copy(original.work_group_size, image.work_group_size);
    image.sub_group_size = original.sub_group_size;
    image.aspects = original.aspects;
  }
  DerivedImage(const DerivedImage&) = delete;

  KernelImage image{};

private:
  const std::string bitcode_, name_, title_, sources_;
};

struct Key {
  std::array<std::uint64_t, 2> hash;
  std::array<std::uint32_t, 3> work_group_size;
  std::uint64_t aspects;
  Derivation derivation;
  std::string parameters;

  auto operator<=>(const Key&) const = default;
};

} // namespace

KernelImage& derived_image(const KernelImage& original, Derivation derivation,
                           std::string parameters,
                           const std::function<std::string()>& make_bitcode) {
  static auto& images = *new OnceMap<Key, std::optional<DerivedImage>>;
  if (original.import_count > 0)
    for (const KernelImage* part : reached_images(original))
      parameters += encode(std::to_array(part->hash));
  const auto [derived, lock] =
      images.lock({std::to_array(original.hash), std::to_array(original.work_group_size),
                   original.aspects, derivation, std::move(parameters)});
  if (!derived) derived.emplace(original, make_bitcode());
  return derived->image;
}

KernelImage& generated_image(const char* name, Derivation derivation, std::string parameters,
                             const std::function<std::string()>& make_bitcode) {
  KernelImage blank{};
  blank.name = name;
  KernelImage& image = derived_image(blank, derivation, std::move(parameters), make_bitcode);
  record::note_generated_kernel(image, nullptr, record::Role::internal);
  return image;
}

KernelImage& linked_image(const KernelImage& kernel) {
  return derived_image(kernel, Derivation::link, {}, [&] {
    std::vector<std::string_view> parts;
    for (const KernelImage* part : reached_images(kernel)) parts.push_back(bitcode_of(*part));
    return parts.size() == 1 ? std::string(parts.front()) : link_images(parts);
  });
}

KernelImage& with_sub_group_size(KernelImage& kernel, std::uint32_t size) {
  if (kernel.sub_group_size != 0 || size == default_sub_group_size) return kernel;
  return derived_image(kernel, Derivation::sub_group_size, encode(size), [&] {
    return require_sub_group_size(bitcode_of(linked_image(kernel)), size);
  });
}

KernelImage& with_spread_groups(const KernelImage& kernel, std::uint32_t local_bytes) {
  return derived_image(kernel, Derivation::spread_groups, encode(local_bytes), [&] {
    return require_spread_groups(bitcode_of(linked_image(kernel)), local_bytes);
  });
}

} // namespace cliffless
