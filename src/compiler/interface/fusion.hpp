// Kernels that run the work-items of several others, one after another.
#pragma once

#include "compiler/interface/compile.hpp"

namespace cliffless {

/// Which work-items of the fused kernel run a part, and with which ids.
enum class Placement : std::uint8_t {
  whole,         ///< It has the same range.
  corner,        ///< It has a smaller range, and the same ids.
  linear,        ///< It has one dimension, and takes the linear id.
  linear_prefix, ///< Likewise, and it has fewer work-items.
};

/// One kernel within a fused one. All offsets are in the fused kernel's closure.
struct FusedPart {
  /// The three extents of its range, and then those of its work-groups, as in Geometry.
  using Extents = std::array<std::uint64_t, 6>;

  bool needs_extents() const {
    return placement != Placement::whole || kernel->signature.uses_groups;
  }

  /// Its FusionObstacle is at most a loop. Only one part may have reductions, and its closure comes
  /// first.
  const PreparedKernel* kernel = nullptr;
  std::string name; ///< For remarks.
  Placement placement = Placement::whole;
  std::uint32_t closure = 0, closure_size = 0;
  std::uint32_t extents = 0; ///< If it needs them.
};

/// The pointer at one offset of a fused kernel's closure is equal to that at another.
struct EqualPointers {
  std::uint32_t offset, first;
};

/// The bitcode of a KernelImage, for a launch without work-groups.
std::string fuse_kernels(std::span<const FusedPart> parts, std::span<const EqualPointers> equal);

} // namespace cliffless
