#pragma once

#include "compiler/checks/checks.hpp"

#include <cliffless/kernel_image.hpp>

namespace cliffless::check {

/// To the rest of the JIT it is a kernel of its own, with a hash of its own.
struct CheckedKernel {
  CheckedCode code;
  KernelImage image{};
};

/// It lives as long as the process. Thread-safe.
CheckedKernel& checked_kernel(KernelImage& image, Barriers barriers);

} // namespace cliffless::check
