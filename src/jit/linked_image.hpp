#pragma once

#include <cliffless/kernel_image.hpp>

#include <string>
#include <vector>

namespace cliffless {

/// A kernel together with the SYCL_EXTERNAL functions that it reaches. The hash covers them all.
class LinkedImage {
public:
  explicit LinkedImage(const KernelImage& kernel);
  /// With other bitcode for each of the kernel's reached_images.
  LinkedImage(const KernelImage& kernel, const std::vector<std::string>& parts);
  LinkedImage(const LinkedImage&) = delete;

  /// It imports nothing, and lives as long as this object and the kernel's own image.
  KernelImage& image() { return image_; }

private:
  void link(const std::vector<std::string_view>& parts);

  std::string bitcode_;
  KernelImage image_;
};

} // namespace cliffless
