// The kernels of the program and of the libraries that it has loaded. Thread-safe.
#pragma once

#include <cliffless/kernel_registry.hpp>

#include <string>
#include <vector>

namespace cliffless {

struct KernelRecord {
  KernelImage image; ///< Without its pointers, which may dangle.
  std::string description;
  const void* name;

  /// Each file that uses an inline function has an image of its own of that function's kernels.
  bool has_code_of(const KernelImage& other) const {
    return image.hash[0] == other.hash[0] && image.hash[1] == other.hash[1];
  }
};

/// In the order of their registration. The records live as long as the process.
std::vector<const KernelRecord*> registered_kernels();

} // namespace cliffless
