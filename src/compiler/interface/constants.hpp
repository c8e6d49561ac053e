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

/// The bitcode of a KernelImage, with these bytes in its constants. An empty value keeps the
/// default. Thread-safe, and throws cliffless::Error.
std::string bind_constants(std::string_view bitcode, std::span<const std::string> values);

} // namespace cliffless
