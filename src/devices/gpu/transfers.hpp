// Copies and fills in a stream's order. Everything here needs a Context::Current.
//
// The driver may read pageable memory as soon as it is asked to copy from it. That is never too
// early, because a command that writes pageable memory has ended by the time its call returns.
#pragma once

#include "devices/gpu/context.hpp"

#include <span>

namespace cliffless::gpu {

enum class Completion : bool {
  pending,
  done, ///< The command has ended, and so has every one before it.
};

Completion copy(Context& context, StreamHandle stream, void* to, const void* from,
                std::size_t bytes);

Completion fill(Context& context, StreamHandle stream, std::span<std::byte> to,
                std::span<const std::byte> pattern);

} // namespace cliffless::gpu
