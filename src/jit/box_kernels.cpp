#include "jit/box_kernels.hpp"

#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"

namespace cliffless {

KernelImage& image_of(const BoxKernel& kernel) {
  return generated_image(
      kernel.fills ? "fill-box" : "copy-box", Derivation::box,
      encode(kernel.element_bytes, kernel.alignment, kernel.fills, kernel.has_dense_rows),
      [&] { return bitcode_of(kernel); });
}

} // namespace cliffless
