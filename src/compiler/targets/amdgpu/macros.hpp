#pragma once

#include <string_view>

namespace cliffless::amdgpu {

/// What DPC++ predefines for this target.
inline constexpr std::string_view macros[] = {"__AMDGCN__", "__AMDGPU__",
                                              "__AMDGCN_WAVEFRONT_SIZE=64"};

} // namespace cliffless::amdgpu
