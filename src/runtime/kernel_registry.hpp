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
  std::vector<const void*> constants; ///< The specialization_ids that it reads, in any file.
};

/// In the order of their registration. The records live as long as the process.
std::vector<const KernelRecord*> registered_kernels();
/// A copy that lives as long as the process. Throws if the kernel's library has been unloaded.
KernelImage& image_of(const KernelRecord& record);

// Kernels tend to be launched in the order of their registration, or in the opposite one. So where
// the cache is cold, each spare core prepares a neighbour on either side.

/// Only the first call does anything.
void prepare_first_kernels();
void prepare_kernels_around(const KernelImage& launched);

} // namespace cliffless
