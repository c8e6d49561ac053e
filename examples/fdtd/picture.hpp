#pragma once

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

/// Writes rows of values as a PPM file about 800 pixels wide: red above zero, and blue below.
inline void write_picture(const std::string& path, const std::vector<float>& values, int width) {
  const int height = static_cast<int>(values.size()) / width, zoom = std::max(1, 800 / width);
  float greatest = 0;
  for (const float value : values) greatest = std::max(greatest, std::abs(value));

  std::ofstream file(path, std::ios::binary);
  file << "P6\n" << width * zoom << ' ' << height * zoom << "\n255\n";
  for (int row = 0; row < height * zoom; ++row)
    for (int column = 0; column < width * zoom; ++column) {
      const float value = values[row / zoom * width + column / zoom];
      const float depth = greatest > 0 ? std::abs(value) / greatest : 0;
      const auto shade = [&](float full) { return static_cast<unsigned char>(255 - full * depth); };
      file << shade(value > 0 ? 70 : 240) << shade(value > 0 ? 235 : 175)
           << shade(value > 0 ? 220 : 90);
    }
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path);
}
