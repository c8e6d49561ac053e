#pragma once

#include "compiler/interface/fusion.hpp"

#include <cliffless/kernel_image.hpp>

#include <atomic>

namespace cliffless {

/// Whether Pass::fuse is on.
bool may_fuse();

/// Some kernels as one, with the layout of its closure. It is compiled once it has shown that it
/// pays, and lives as long as the process. Thread-safe.
class FusedKernel {
public:
  static constexpr std::size_t most_kernels = 1024;

  /// Null if there are too many. The images are those of the parts, and must last.
  static FusedKernel* of(std::span<KernelImage* const> images, std::vector<FusedPart> parts,
                         std::vector<EqualPointers> equal);

  FusedKernel(std::span<KernelImage* const> images, std::vector<FusedPart> parts,
              std::vector<EqualPointers> equal);

  /// Counts what a launch would have saved. Returns true once, when build() is due.
  bool earn(double nanoseconds);
  /// Makes the image, and throws if that fails.
  KernelImage& build() const;

  /// Null until it is set, and again if the kernel turns out not to compile.
  std::atomic<KernelImage*> image = nullptr;
  const std::vector<FusedPart> parts;

private:
  const std::vector<KernelImage*> images_;
  const std::vector<EqualPointers> equal_;
  std::atomic<double> earned_ = 0;
  std::atomic<bool> is_due_ = false;
};

} // namespace cliffless
