#include "jit/checked_kernels.hpp"

#include "jit/lasting_image.hpp"
#include "support/kernel_parts.hpp"

#include <llvm/Support/xxhash.h>

#include <map>
#include <mutex>

namespace cliffless::check {

CheckedKernel& checked_kernel(KernelImage& image, Barriers barriers) {
  static auto& kernels = *new std::map<std::pair<const KernelImage*, Barriers>, CheckedKernel>;
  static constinit std::mutex mutex;
  const KernelImage& plain = lasting_image(image);
  const std::pair key(&plain, barriers);
  const std::lock_guard lock(mutex);
  if (const auto known = kernels.find(key); known != kernels.end()) return known->second;

  CheckedKernel& kernel = kernels[key] = {add_checks(bitcode_of(plain), barriers)};
  KernelImage& checked = kernel.image;
  checked.bitcode = reinterpret_cast<const unsigned char*>(kernel.code.bitcode.data());
  checked.bitcode_size = kernel.code.bitcode.size();
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits({checked.bitcode, checked.bitcode_size});
  checked.hash[0] = hash.low64;
  checked.hash[1] = hash.high64;
  checked.name = plain.name;
  checked.title = plain.title;
  return kernel;
}

} // namespace cliffless::check
