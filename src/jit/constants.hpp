// Kernels with the values of their specialisation constants.
#pragma once

#include <cliffless/constants.hpp>
#include <cliffless/kernel_image.hpp>

#include <map>
#include <span>
#include <vector>

namespace cliffless {

/// The values that a program has set, by the address of each specialization_id.
using ConstantValues = std::map<const void*, ConstantValue>;

/// Its object is null if the constant is not set.
inline ConstantValue value_of(const ConstantValues& values, const void* id) {
  const auto found = values.find(id);
  return found != values.end() ? found->second : ConstantValue{};
}

/// Code is never unloaded, so a kernel is compiled for only this many sets of values.
inline constexpr std::size_t most_compiled_sets = 128;

struct BoundKernel {
  KernelImage* image;
  std::vector<std::byte> closure{}; ///< Unless it is empty, it replaces the launch's own.
};

/// The derived image of a kernel whose source had these values as literals. If `may_pass`, some
/// are passed behind the closure: those that ask for it, and beyond the limit those that have ever
/// changed. Thread-safe.
BoundKernel with_constants(KernelImage& kernel, const ConstantValues& values,
                           std::span<const std::byte> closure, bool may_pass);

} // namespace cliffless
