#include "jit/box_kernels.hpp"

#include "jit/derived_image.hpp"
#include "jit/encoding.hpp"
#include "record/recorder.hpp"

namespace cliffless {

KernelImage& image_of(const BoxKernel& kernel) {
  KernelImage blank{};
  blank.name = kernel.fills ? "fill-box" : "copy-box";
  KernelImage& derived = derived_image(
      blank, Derivation::box,
      encode(kernel.element_bytes, kernel.alignment, kernel.fills, kernel.has_dense_rows),
      [&] { return bitcode_of(kernel); });
  record::note_generated_kernel(derived, nullptr, record::Role::internal);
  return derived;
}

} // namespace cliffless
