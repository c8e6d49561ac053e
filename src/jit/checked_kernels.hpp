#pragma once

#include "compiler/interface/checks.hpp"

#include <cliffless/kernel_image.hpp>

namespace cliffless::check {

struct CheckedKernel {
  CheckedCode code; ///< Its bitcode has gone into the image.
  KernelImage& image;
};

/// It lives as long as the process. Thread-safe.
CheckedKernel& checked_kernel(KernelImage& image, Barriers barriers);

} // namespace cliffless::check
