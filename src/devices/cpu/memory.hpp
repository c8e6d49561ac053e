// Host memory, laid out for kernels that sweep several arrays at once.
#pragma once

#include <cstddef>
#include <span>

namespace cliffless::cpu {

/// As Device::allocate. Large blocks get huge pages, and successive blocks start in different
/// cache sets.
void* allocate_memory(std::size_t bytes, std::size_t alignment);

/// `bytes` is the size that was asked for.
void free_memory(void* address, std::size_t bytes);

/// The pages of a block that has a mapping of its own. Empty for any other.
std::span<std::byte> mapping_of(void* address, std::size_t bytes);

} // namespace cliffless::cpu
