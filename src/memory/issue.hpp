#pragma once

#include "streams/operation.hpp"

namespace cliffless {

/// Puts a device's operation in a stream, after bringing its shared memory to the device. Returns
/// its last ticket. It takes the memory in the layout that it has: see columns::issue().
Ticket put_in_stream(Operation& operation, PooledStream& stream, Profile* profile = nullptr);

} // namespace cliffless
