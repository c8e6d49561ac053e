#pragma once

namespace cliffless {

/// The bit of KernelImage::aspects that no device has. It marks a kernel that is empty because its
/// code is under another target's macros.
inline constexpr int other_target_aspect = 63;

} // namespace cliffless
