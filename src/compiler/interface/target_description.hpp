#pragma once

#include <cstdint>
#include <string>

namespace cliffless {

/// What the optimizer knows of a device. Every member is part of the kernel cache's key.
struct TargetDescription {
  enum class Model : std::uint8_t {
    simd, ///< A few threads, each running many work-items in vector registers.
    simt, ///< Blocks of hardware threads.
  };

  Model model = Model::simd;
  std::string triple;   ///< "x86_64-unknown-linux-gnu", "nvptx64-nvidia-cuda"
  std::string cpu;      ///< "znver3", "sm_90"
  std::string features; ///< "+avx2,+fma,...", "+ptx78"
  /// The path of libdevice, for NVIDIA targets. If it is empty, a kernel that needs it is an error.
  std::string math_library;
  std::uint32_t vector_bytes = 16; ///< The widest useful register or memory access.
  std::uint64_t cache_bytes = 0;   ///< The last level of cache.
  bool has_fma = true;
  bool fast_gather = false; ///< A gather instruction beats scalar loads.
};

} // namespace cliffless
