#include "jit/linked_image.hpp"

#include "optimizer/compile.hpp"

#include <llvm/Support/xxhash.h>

#include <algorithm>

namespace cliffless {

LinkedImage::LinkedImage(const KernelImage& kernel) : image_(kernel) {
  if (kernel.import_count == 0) return;
  std::vector reached{&kernel};
  std::vector<std::string_view> parts;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const KernelImage& part = *reached[next];
    parts.emplace_back(reinterpret_cast<const char*>(part.bitcode), part.bitcode_size);
    for (const KernelImage* import : std::span(part.imports, part.import_count))
      if (std::ranges::count(reached, import) == 0) reached.push_back(import);
  }
  bitcode_ = link_images(parts);
  image_.bitcode = reinterpret_cast<const unsigned char*>(bitcode_.data());
  image_.bitcode_size = bitcode_.size();
  image_.import_count = 0;
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({image_.bitcode, bitcode_.size()});
  image_.hash[0] = hash.low64;
  image_.hash[1] = hash.high64;
}

} // namespace cliffless
