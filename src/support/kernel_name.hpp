#pragma once

#include <cliffless/kernel_image.hpp>

#include <string>

namespace cliffless {

/// "Voltage (fdtd.cpp:49)", "lambda in main (copy.cpp:12)", or the place alone if the kernel has no
/// title.
inline std::string readable_name(const KernelImage& image) {
  if (!*image.title) return image.name;
  return std::string(image.title) + " (" + image.name + ")";
}

} // namespace cliffless
