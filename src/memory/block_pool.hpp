// Keeps freed memory for the next allocation of the same size, or on a CPU a little less.
// Fresh memory costs page faults on a CPU, and a GPU's driver waits for all kernels before it takes
// memory back.
//
// A device's blocks take at most a sixteenth of its memory, and at most 2 GiB. There are at most 64
// in all. One that has been idle for a second goes back to its device once that is idle too.
#pragma once

#include "memory/allocations.hpp"

namespace cliffless::block_pool {

/// The smallest block that serves. Its address is null if there is none.
std::span<std::byte> take(Device& device, std::size_t bytes, std::size_t alignment,
                          MemoryKind kind);
/// Instead of Device::free. It waits for no command.
void give(Allocation block);
/// The program may run work of its own on a GPU from now on. Only the driver can tell when that is
/// done with some memory, so a GPU's blocks go straight back to it.
void allow_for_native_work();
bool has_blocks(const Device& device);
/// Returns a device's blocks to it now.
void empty(Device& device);

} // namespace cliffless::block_pool
