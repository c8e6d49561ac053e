// Kernels that the runtime makes from others. To the rest of the JIT each is a kernel of its own.
// It imports nothing and lives as long as the process, whereas its original's library may be
// unloaded. Everything here is thread-safe.
#pragma once

#include <cliffless/kernel_image.hpp>

#include <functional>
#include <string>

namespace cliffless {

enum class Derivation : std::uint8_t {
  link,
  constants,
  sub_group_size,
  spread_groups,
  checks,
  objects,
  columns,
  conversion,
  box,
  fusion
};

/// The kernel with the original's names and attributes, and the bitcode that `make_bitcode`
/// returns. That is called once for each original, derivation and `parameters`, which hold all else
/// that it depends on. Originals with the same code and attributes count as one.
KernelImage& derived_image(const KernelImage& original, Derivation derivation,
                           std::string parameters,
                           const std::function<std::string()>& make_bitcode);

/// As derived_image(), for a kernel of the runtime's own, which has no original.
KernelImage& generated_image(const char* name, Derivation derivation, std::string parameters,
                             const std::function<std::string()>& make_bitcode);

/// The kernel together with the SYCL_EXTERNAL functions that it reaches.
KernelImage& linked_image(const KernelImage& kernel);

/// The kernel for a device whose sub-groups have this size unless a kernel requires another.
KernelImage& with_sub_group_size(KernelImage& kernel, std::uint32_t size);

/// The hierarchical kernel as require_spread_groups() makes it.
KernelImage& with_spread_groups(const KernelImage& kernel, std::uint32_t local_bytes);

} // namespace cliffless
