#include "jit/lasting_image.hpp"

#include "jit/jit.hpp"
#include "jit/linked_image.hpp"
#include "support/kernel_parts.hpp"

#include <map>
#include <mutex>

namespace cliffless {
namespace {

struct Copy {
  explicit Copy(const KernelImage& linked)
      : bitcode(bitcode_of(linked)), name(linked.name), title(linked.title),
        sources(linked.sources), image(linked) {
    image.bitcode = reinterpret_cast<const unsigned char*>(bitcode.data());
    image.name = name.c_str();
    image.title = title.c_str();
    image.sources = sources.c_str();
    image.constant_count = 0;
  }

  const std::string bitcode, name, title, sources;
  KernelImage image;
};

} // namespace

KernelImage& lasting_image(KernelImage& image) {
  // There is one signature for each kernel's code.
  static auto& copies = *new std::map<const Signature*, Copy>;
  static constinit std::mutex mutex;
  const Signature* key = &signature_of(image);
  const std::lock_guard lock(mutex);
  if (const auto known = copies.find(key); known != copies.end()) return known->second.image;
  return copies.try_emplace(key, LinkedImage(image).image()).first->second.image;
}

} // namespace cliffless
