#include "jit/linked_image.hpp"

#include "optimizer/compile.hpp"
#include "support/kernel_parts.hpp"

#include <llvm/Support/xxhash.h>

namespace cliffless {

LinkedImage::LinkedImage(const KernelImage& kernel) : image_(kernel) {
  if (kernel.import_count == 0) return;
  std::vector<std::string_view> parts;
  for (const KernelImage* part : reached_images(kernel)) parts.push_back(bitcode_of(*part));
  link(parts);
}

LinkedImage::LinkedImage(const KernelImage& kernel, const std::vector<std::string>& parts)
    : image_(kernel) {
  link({parts.begin(), parts.end()});
}

void LinkedImage::link(const std::vector<std::string_view>& parts) {
  bitcode_ = link_images(parts);
  image_.bitcode = reinterpret_cast<const unsigned char*>(bitcode_.data());
  image_.bitcode_size = bitcode_.size();
  image_.import_count = 0;
  image_.runtime_slot = nullptr;
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({image_.bitcode, bitcode_.size()});
  image_.hash[0] = hash.low64;
  image_.hash[1] = hash.high64;
}

} // namespace cliffless
