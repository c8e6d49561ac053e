#include "jit/linked_image.hpp"

#include "compiler/interface/compile.hpp"
#include "support/kernel_parts.hpp"

#include <llvm/Support/xxhash.h>

#include <cstring>

namespace cliffless {
namespace {

/// Leaves the runtime's slot null, and does not read it: another thread may be filling it.
KernelImage copy_of(const KernelImage& kernel) {
  constexpr std::size_t slot = offsetof(KernelImage, runtime_slot), rest = slot + sizeof(void*);
  KernelImage copy{};
  const auto* from = reinterpret_cast<const std::byte*>(&kernel);
  auto* to = reinterpret_cast<std::byte*>(&copy);
  std::memcpy(to, from, slot);
  std::memcpy(to + rest, from + rest, sizeof copy - rest);
  return copy;
}

} // namespace

LinkedImage::LinkedImage(const KernelImage& kernel) : image_(copy_of(kernel)) {
  if (kernel.import_count == 0) return;
  std::vector<std::string_view> parts;
  for (const KernelImage* part : reached_images(kernel)) parts.push_back(bitcode_of(*part));
  link(parts);
}

LinkedImage::LinkedImage(const KernelImage& kernel, const std::vector<std::string>& parts)
    : image_(copy_of(kernel)) {
  link({parts.begin(), parts.end()});
}

void LinkedImage::link(const std::vector<std::string_view>& parts) {
  bitcode_ = link_images(parts);
  image_.bitcode = reinterpret_cast<const unsigned char*>(bitcode_.data());
  image_.bitcode_size = bitcode_.size();
  image_.import_count = 0;
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({image_.bitcode, bitcode_.size()});
  image_.hash[0] = hash.low64;
  image_.hash[1] = hash.high64;
}

} // namespace cliffless
