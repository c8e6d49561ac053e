// The kernels that copy or fill a strided box of memory. Each work-item moves one element.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace cliffless {

struct BoxClosure {
  static constexpr std::size_t largest_pattern = 128;

  struct Side {
    const void* first;
    std::array<std::uint64_t, 3> strides; ///< In bytes, along each axis of the range.
  };

  Side to{}, from{};
  alignas(16) std::array<std::byte, largest_pattern> pattern{};
};

struct BoxKernel {
  std::uint32_t element_bytes, alignment;
  bool fills;          ///< The source is the closure's pattern.
  bool has_dense_rows; ///< The first stride is the size of an element, on each side.
};

/// The bitcode of a KernelImage.
std::string bitcode_of(const BoxKernel& kernel);

} // namespace cliffless
