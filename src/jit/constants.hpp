// Kernels with the values of their specialisation constants.
#pragma once

#include <cliffless/constants.hpp>
#include <cliffless/kernel_image.hpp>

#include <map>

namespace cliffless {

/// The values that a program has set, by the address of each specialization_id.
using ConstantValues = std::map<const void*, ConstantValue>;

/// Its object is null if the constant is not set.
inline ConstantValue value_of(const ConstantValues& values, const void* id) {
  const auto found = values.find(id);
  return found != values.end() ? found->second : ConstantValue{};
}

/// The derived image of a kernel whose source had these values as literals. Thread-safe.
KernelImage& with_constants(KernelImage& kernel, const ConstantValues& values);

} // namespace cliffless
