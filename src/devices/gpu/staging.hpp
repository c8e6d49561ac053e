// Large copies between pageable memory and the GPU. The driver passes them through pinned memory on
// one thread, which is several times slower than the bus. Here several threads share them.
#pragma once

#include "devices/gpu/context.hpp"

namespace cliffless::gpu {

enum class Direction : bool { to_device, to_host };

/// Needs a Context::Current. The copy, and so all that was in the stream, is done when this
/// returns true. False, and nothing has happened, if the driver had better do it.
bool copy_staged(Context& context, StreamHandle stream, void* to, const void* from,
                 std::size_t bytes, Direction direction);

} // namespace cliffless::gpu
