#pragma once

#include <cliffless/kernel_image.hpp>

#include <string>

namespace cliffless {

/// A kernel together with the SYCL_EXTERNAL functions that it reaches. The hash covers them all.
class LinkedImage {
public:
  explicit LinkedImage(const KernelImage& kernel);
  LinkedImage(const LinkedImage&) = delete;

  /// It imports nothing, and lives as long as this object and the kernel's own image.
  const KernelImage& image() const { return image_; }

private:
  std::string bitcode_;
  KernelImage image_;
};

} // namespace cliffless
