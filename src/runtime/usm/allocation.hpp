// Allocates and frees the program's USM.
#pragma once

#include "memory/allocations.hpp"

namespace cliffless::usm {

/// Null if the device is out of memory, even without what the runtime had kept back.
void* allocate(Device& device, std::size_t bytes, std::size_t alignment, MemoryKind kind,
               ContextId context);
/// Throws errc::memory_allocation instead.
void* allocate_on_device(Device& device, std::size_t bytes, ContextId context);
/// The memory outlives the commands that use it and have been submitted. Throws errc::invalid
/// unless an allocation starts there. No lock may be held.
void free(void* address);

} // namespace cliffless::usm
