#pragma once

#include <cstdint>
#include <string>

namespace cliffless {

/// What a device tells the compiler of itself. Every member is part of the kernel cache's key.
struct TargetDescription {
  /// How work-items are executed.
  enum class Model : std::uint8_t {
    simd, ///< A few threads, each running many work-items in vector registers.
    simt, ///< Blocks of hardware threads.
  };

  Model model = Model::simd;
  std::string triple;   ///< It selects the Target.
  std::string cpu;      ///< "znver3", "sm_90"
  std::string features; ///< "+avx2,+fma,...", "+ptx78"
  /// The path of the vendor's math bitcode. If it is empty, a kernel that needs it is an error.
  std::string math_library;
  std::uint32_t vector_bytes = 16; ///< The widest useful register or memory access.
  std::uint64_t cache_bytes = 0;   ///< The last level of cache.
  bool has_fma = true;
  bool fast_gather = false; ///< A gather instruction beats scalar loads.
  bool has_fp64 = true, has_fp16 = true;
  std::uint32_t most_threads = 1024;         ///< In a SIMT block.
  std::uint32_t most_parameter_bytes = 4096; ///< Of a SIMT kernel.
};

} // namespace cliffless
