// Gives a kernel that reaches its arrays through objects in USM their addresses as captures, so
// that the rest of the runtime knows which memory it uses. Everything is thread-safe.
#pragma once

#include "jit/jit.hpp"
#include "memory/footprints.hpp"

namespace cliffless::objects {

/// Whether the kernel has a form that captures what it loads from objects, and that may pay. Once
/// true for a launch, it stays so.
bool may_capture(Launch& launch);

// The next two are for a launch that may_capture().

/// As start_executable_for(), for the form that the launch is likely to get. Once the kernel has
/// run on the device, it may leave the choice to capture(), and give nothing.
FutureExecutable prepare(Launch& launch, Device& device);
/// Gives the launch that form if that is safe and pays, and an executable in any case. All commands
/// that it depends on must be in their streams, or done. It may wait for some.
void capture(Launch& launch, Device& device);

/// Must be called for each launch that is not known to be done.
void note_launch(const Launch& launch, PooledStream& stream, Ticket ticket);
/// For the footprints of the commands in streams, of which some may write to a part of an object.
Precision footprint_precision();
/// From now on, a stream may hold work that the runtime knows nothing of.
void note_foreign_work();

} // namespace cliffless::objects
