#pragma once

#include "compiler/interface/box_kernel.hpp"

#include <cliffless/kernel_image.hpp>

namespace cliffless {

/// Thread-safe. The image lives as long as the process.
KernelImage& image_of(const BoxKernel& kernel);

} // namespace cliffless
