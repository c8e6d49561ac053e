#pragma once

#include <string_view>

namespace cliffless::nvptx {

/// Portable libraries test this one too, whether or not they know of SYCL.
inline constexpr std::string_view cuda_macro = "__CUDA_ARCH__";

/// What DPC++ predefines for this target.
inline constexpr std::string_view macros[] = {"__NVPTX__", "__PTX__", "__SYCL_CUDA_ARCH__=900",
                                              "__CUDA_ARCH__=900"};

} // namespace cliffless::nvptx
