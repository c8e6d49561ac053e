#include "jit/checked_kernels.hpp"

#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "jit/once_map.hpp"
#include "support/kernel_parts.hpp"

namespace cliffless::check {

CheckedKernel& checked_kernel(KernelImage& image, Barriers barriers) {
  static auto& kernels =
      *new OnceMap<std::pair<const KernelImage*, Barriers>, std::optional<CheckedKernel>>;
  const KernelImage& plain = linked_image(image);
  const auto [kernel, lock] = kernels.lock({&plain, barriers});
  if (kernel) return *kernel;
  CheckedCode code = add_checks(bitcode_of(plain), barriers);
  KernelImage& checked = derived_image(plain, Derivation::checks, encode(barriers),
                                       [&] { return std::move(code.bitcode); });
  return kernel.emplace(std::move(code), checked);
}

} // namespace cliffless::check
