#pragma once

#include <cliffless/kernel_image.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cliffless {

inline std::string_view bitcode_of(const KernelImage& image) {
  return {reinterpret_cast<const char*>(image.bitcode), image.bitcode_size};
}

/// The kernel's own image, and then that of each SYCL_EXTERNAL function that it reaches.
inline std::vector<const KernelImage*> reached_images(const KernelImage& kernel) {
  std::vector reached{&kernel};
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (const KernelImage* import : std::span(reached[next]->imports, reached[next]->import_count))
      if (std::ranges::count(reached, import) == 0) reached.push_back(import);
  return reached;
}

/// "Voltage (fdtd.cpp:49)", "lambda in main (copy.cpp:12)", or the place alone if the kernel has no
/// title.
inline std::string readable_name(const KernelImage& image) {
  if (!*image.title) return image.name;
  return std::string(image.title) + " (" + image.name + ")";
}

} // namespace cliffless
