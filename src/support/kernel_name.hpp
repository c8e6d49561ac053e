#pragma once

#include <cliffless/kernel_image.hpp>

#include <cctype>
#include <string>

namespace cliffless {

/// "Voltage (fdtd.cpp:49)", "lambda in main (copy.cpp:12)", or the place alone if the kernel has no
/// title.
inline std::string readable_name(const KernelImage& image) {
  if (!*image.title) return image.name;
  return std::string(image.title) + " (" + image.name + ")";
}

/// What tools that show a GPU kernel's symbol call it: "Voltage_fdtd_cpp_49".
inline std::string symbol_for(std::string_view readable_name) {
  std::string symbol;
  for (const unsigned char c : readable_name) {
    if (c < 128 && std::isalnum(c))
      symbol += static_cast<char>(c);
    else if (!symbol.empty() && symbol.back() != '_')
      symbol += '_';
  }
  if (!symbol.empty() && symbol.back() == '_') symbol.pop_back();
  return symbol.empty() || std::isdigit(symbol.front()) ? "kernel_" + symbol : symbol;
}

} // namespace cliffless
