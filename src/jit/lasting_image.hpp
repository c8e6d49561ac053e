#pragma once

#include <cliffless/kernel_image.hpp>

namespace cliffless {

/// A copy of a kernel that imports nothing and lives as long as the process, whereas the kernel's
/// own library may be unloaded. All images with the same code share one. Thread-safe.
KernelImage& lasting_image(KernelImage& image);

} // namespace cliffless
