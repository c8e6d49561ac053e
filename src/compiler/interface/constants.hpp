// Specialisation constants in a kernel's bitcode. Each is a constant global that holds its default
// value, so a kernel that is launched with the defaults needs no work.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cliffless {

inline constexpr std::string_view constant_prefix = "cliffless.constant.";

/// The global for an element of KernelImage::constants.
inline std::string constant_name(std::size_t index) {
  return std::string(constant_prefix) + std::to_string(index);
}

inline constexpr std::size_t passed_constant_alignment = 16;

struct ConstantBinding {
  std::string bytes{}; ///< If there are none, the constant keeps its default.
  /// If not zero, the kernel reads the constant from there instead. It must be aligned as above.
  std::size_t offset_in_closure = 0;
};

/// The bitcode of a KernelImage, with its constants bound. Thread-safe, and throws
/// cliffless::Error.
std::string bind_constants(std::string_view bitcode, std::span<const ConstantBinding> bindings);

} // namespace cliffless
